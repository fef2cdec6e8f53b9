#include "host/common/strided.hpp"

#include "datatype/interface.hpp"

namespace sidewire {
namespace {

Element element_of(const sidewire_call_& call) {
    if (call.verb != SIDEWIRE_ACCUMULATE_) return Element::byte;
    const Layout& layout = layout_of(call.type);
    if (layout.size() != layout.grain() || !layout.dense())
        fail(ErrorClass::type, "a strided accumulate takes a predefined type");
    if (call.scale != nullptr && !allows_scale(layout.element()))
        fail(ErrorClass::type, "values of type ", name(layout.element()), " cannot be scaled");
    if (call.counts[0] % layout.size() != 0)
        fail(ErrorClass::count, "a run of ", call.counts[0], " bytes is no whole number of ",
             name(layout.element()));
    return layout.element();
}

void check_description(const sidewire_call_& call) {
    if (call.levels < 0 || call.levels > SIDEWIRE_MAX_LEVELS)
        fail(ErrorClass::arg, "a patch has 0 to ", SIDEWIRE_MAX_LEVELS, " levels, not ", call.levels);
    if (call.counts == nullptr ||
        (call.levels > 0 && (call.local_strides == nullptr || call.target_strides == nullptr)) ||
        (call.patches > 0 && (call.locals == nullptr || call.target_disps == nullptr)))
        fail(ErrorClass::arg, "an array that describes the transfer is null");
    check_count(std::min(call.patches, *std::min_element(call.counts, call.counts + call.levels + 1)));
}

Buffer patch_of(const sidewire_call_& call, Element element, const int* strides) {
    std::array<Count, SIDEWIRE_MAX_LEVELS + 1> wide_counts;
    std::array<Bytes, SIDEWIRE_MAX_LEVELS> wide_strides;
    wide_counts[0] = call.counts[0];
    for (int level = 0; level < call.levels; ++level) {
        wide_counts[level + 1] = call.counts[level + 1];
        wide_strides[level] = strides[level];
    }
    return {nullptr,
            &strided_layout(element, std::span(wide_counts).first(call.levels + 1),
                            std::span(wide_strides).first(call.levels)),
            1};
}

template <Verb verb>
void run(Window& window, const sidewire_call_& call, Op op, Element element) {
    static_assert(sizeof(MPI_Aint) == sizeof(Bytes));
    const void* scale = verb == Verb::accumulate ? call.scale : nullptr;
    const std::span locals(call.locals, call.patches);
    if (call.counts[0] > 0 && std::count(locals.begin(), locals.end(), nullptr) > 0)
        fail(ErrorClass::buffer, "a buffer is null");
    if (call.levels == 0)
        return window.access_vector(call.rank, {verb, op, element, scale, call.counts[0], locals,
                                                reinterpret_cast<const Bytes*>(call.target_disps)});

    Operation operation{verb,
                        op,
                        Operation::nothing(),
                        Operation::nothing(),
                        patch_of(call, element, call.target_strides),
                        nullptr,
                        scale};
    Buffer& local = verb == Verb::get ? operation.result : operation.origin;
    local = patch_of(call, element, call.local_strides);
    local.base = static_cast<std::byte*>(const_cast<void*>(locals[0]));
    window.access<verb>(call.rank, call.target_disps[0], operation);
}

}  // namespace

void run_strided(Window& window, const sidewire_call_& call) {
    check_description(call);
    const Element element = element_of(call);
    if (call.rank == MPI_PROC_NULL) return;
    if (call.verb == SIDEWIRE_PUT_)
        run<Verb::put>(window, call, Op::replace, element);
    else if (call.verb == SIDEWIRE_GET_)
        run<Verb::get>(window, call, Op::no_op, element);
    else
        run<Verb::accumulate>(window, call, Op::sum, element);
}

}  // namespace sidewire
