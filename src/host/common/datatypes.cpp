// Hosts reuse a handle as soon as its type is freed, and only an attribute tells when that happens.
// An attribute costs more than a small transfer, so a type built on predefined ones is recognised by its
// description instead, or decoded again, until that has cost enough to repay one.
#include "host/common/datatypes.hpp"

#include <mutex>
#include <unordered_map>
#include <unordered_set>

#include "datatype/interface.hpp"
#include "host/common/decode.hpp"
#include "host/common/predefined.hpp"

namespace sidewire {
namespace {

// In words of a description.
constexpr int memo_capacity = 40;
constexpr Count longest_kept = 16384;  // past its type's end, by the memo's last few retirements

// Costs are counted in words decoded. A description this long repays an attribute in one use.
constexpr Count always_attached = 2048;
constexpr int cost_of_recalling = 16;
constexpr int cost_of_decoding = 128;
constexpr int cost_between_attributes = 16384;

// What the handles of each hash have left to spend before the next attribute. All start with nothing: types
// that are kept have many handles and get theirs at once, while types made for one use share a few, and
// seldom do.
constinit std::array<std::atomic<int>, 4096> allowances{};

// An update lost to another thread only moves the moment, so nothing is ordered.
bool earns_attribute(MPI_Datatype type, int cost) {
    std::atomic<int>& allowance = allowances[cached_layouts.key(type) * 0x9e3779b97f4a7c15U >> 52];
    const int left = allowance.load(std::memory_order_relaxed) - cost;
    allowance.store(left < 0 ? cost_between_attributes : left, std::memory_order_relaxed);
    return left < 0;
}

struct Attribute {
    MPI_Datatype type;
    LayoutRef layout;
};

struct Registry {
    std::unordered_map<MPI_Datatype, Element> types;
    std::mutex naming;
    std::unordered_map<MPI_Datatype, LayoutRef> other_named;
    std::vector<std::pair<MPI_Op, Op>> ops;
    int keyval = MPI_KEYVAL_INVALID;
    // Held round calls to the host, so that a type never gets a second attribute in place of one in use.
    std::mutex attaching;
    // Never held round calls to the host, which has its own lock when it calls forget().
    std::mutex listing;
    std::unordered_set<const Attribute*> attributes;
};

// A plain pointer, since a program may finalize from a handler that runs after static destructors.
Registry* registry = nullptr;

int forget(MPI_Datatype, int, void* value, void*) {
    const std::unique_ptr<const Attribute> attribute(static_cast<const Attribute*>(value));
    cached_layouts.withdraw(attribute->type);
    const std::lock_guard lock(registry->listing);
    registry->attributes.erase(attribute.get());
    return MPI_SUCCESS;
}

const Layout* attached_layout(MPI_Datatype type) {
    void* value = nullptr;
    int found = 0;
    check_datatype_call(PMPI_Type_get_attr(type, registry->keyval, &value, &found));
    if (found == 0) return nullptr;
    const Layout* layout = static_cast<const Attribute*>(value)->layout.get();
    cached_layouts.offer(type, layout);
    return layout;
}

const Layout& attach(MPI_Datatype type, const Layout& layout) {
    const std::lock_guard attaching(registry->attaching);
    if (const Layout* known = attached_layout(type)) return *known;
    auto attribute = std::make_unique<Attribute>(Attribute{type, layout});
    check_datatype_call(PMPI_Type_set_attr(type, registry->keyval, attribute.get()));
    cached_layouts.offer(type, &layout);
    const std::lock_guard listing(registry->listing);
    registry->attributes.insert(attribute.release());
    return layout;
}

// A named type is never freed, and so needs no attribute.
[[gnu::noinline]] const Layout& named_layout(MPI_Datatype type) {
    if (const auto known = registry->types.find(type); known != registry->types.end())
        return Layout::of(known->second);
    const std::lock_guard lock(registry->naming);
    LayoutRef& layout = registry->other_named[type];
    if (!layout) layout = decode_named(type);
    cached_layouts.offer(type, layout.get());
    return *layout;
}

// Children get no attribute: on some hosts they are copies, about to be freed.
LayoutRef layout_of_child(MPI_Datatype type) {
    if (const Layout* const* cached = cached_layouts.find(type)) return **cached;
    const Envelope envelope(type);
    if (envelope.combiner == MPI_COMBINER_NAMED) return named_layout(type);
    return decode(type, Contents(type, envelope).description(), layout_of_child);
}

LayoutRef decode_or_refuse(MPI_Datatype type, const sidewire_description& description) {
    try {
        return decode(type, description, layout_of_child);
    } catch (const LayoutError& error) {
        fail(ErrorClass::type, "the datatype cannot be used: ", error.what());
    }
}

// A description as the memo reads it. It keeps only those with predefined children, whose handles are never
// reused.
struct Words {
    Count size() const { return Count{1} + of.integers + of.addresses + of.counts + of.types; }

    template <class Visit>
    [[gnu::always_inline]] void each(Visit visit) const {
        visit(Count{of.combiner} * 64 + of.counts);
        for (Count i = 0; i < of.types; ++i) visit(cached_layouts.key(of.children[i]));
        for (Count i = 0; i < of.integers; ++i) visit(of.ints[i]);
        for (Count i = 0; i < of.addresses; ++i) visit(of.aints[i]);
        for (Count i = 0; i < of.counts; ++i) visit(of.large[i]);
    }

    bool flat() const {
        return std::all_of(of.children, of.children + of.types,
                           [](MPI_Datatype child) { return registry->types.contains(child); });
    }

    sidewire_description of;
};

[[gnu::always_inline]] inline const Layout* recall(MPI_Datatype type, const Words& words) {
    const LayoutMemo::Entry* entry = LayoutMemo::local<Registry>().find(words);
    if (entry == nullptr) return nullptr;
    return earns_attribute(type, cost_of_recalling) ? &attach(type, *entry->layout) : entry->layout.get();
}

// The type may have an attribute, and have lost its slot to another type.
const Layout* displaced_layout(MPI_Datatype type) {
    return cached_layouts.taken(type) ? attached_layout(type) : nullptr;
}

[[gnu::noinline]] const Layout& learn(MPI_Datatype type, const Words& words) {
    if (words.size() > longest_kept || !words.flat()) {
        const Layout* known = attached_layout(type);
        return known != nullptr ? *known : attach(type, *decode_or_refuse(type, words.of));
    }
    LayoutMemo& memo = LayoutMemo::local<Registry>();
    LayoutRef made = decode_or_refuse(type, words.of);
    const bool earned = words.size() >= always_attached ||
                        earns_attribute(type, cost_of_decoding + static_cast<int>(words.size()));
    // A long list also outlives its attribute. Freed along with the host's larger record of it, it would make
    // malloc give the pages back, and the next type fault them in again.
    const Layout& layout = words.size() <= memo_capacity && !earned ? memo.insert(words, std::move(made))
                                                                    : memo.retire(std::move(made));
    return earned ? attach(type, layout) : layout;
}

// A description that is small enough for the memo is read with no allocation.
[[gnu::noinline]] const Layout& ask_host(MPI_Datatype type) {
    if (const Layout* known = displaced_layout(type)) return *known;
    const Envelope envelope(type);
    if (envelope.combiner == MPI_COMBINER_NAMED) return named_layout(type);
    if (Count{1} + envelope.integers + envelope.addresses + envelope.counts + envelope.types > memo_capacity)
        return learn(type, {Contents(type, envelope).description()});
    int ints[memo_capacity];
    MPI_Aint aints[memo_capacity];
    MPI_Count large[memo_capacity];
    MPI_Datatype types[memo_capacity];
    const Words words{envelope.get_contents(type, ints, aints, large, types)};
    if (const Layout* known = recall(type, words)) return *known;
    const Children children({types, types + envelope.types});
    return learn(type, words);
}

// Derived children are the host's own, which the program may have freed, so those come from the host as
// copies.
[[gnu::noinline]] const Layout& learn_in_place(MPI_Datatype type, const Words& words) {
    if (!words.flat()) return ask_host(type);
    const Layout* known = displaced_layout(type);
    return known != nullptr ? *known : learn(type, words);
}

// Open MPI discards a type's description before it runs the delete callbacks. Its objects start with their
// class and their count of references; in a debug build the count comes later, and this is never zero.
bool lost_its_description([[maybe_unused]] MPI_Datatype type) {
#ifdef OPEN_MPI
    const auto* references = reinterpret_cast<const int*>(reinterpret_cast<void* const*>(type) + 1);
    return __atomic_load_n(references, __ATOMIC_RELAXED) == 0;  // At zero, no other thread has the type.
#else
    return false;
#endif
}

// Touches no attribute, since the host may be halfway through deleting them.
[[gnu::cold]] const Layout& layout_for_one_call(MPI_Datatype type) {
    return LayoutMemo::local<Registry>().retire(lost_its_description(type) ? decode_by_packing(type)
                                                                           : layout_of_child(type));
}

}  // namespace

void start_datatypes() {
    if (registry != nullptr) return;
    registry = new Registry;
    adopt_host_tolerances();
    for (const auto& [type, element] : predefined_types()) {
        if (registry->types.emplace(type, element).second) cached_layouts.offer(type, &Layout::of(element));
    }
    registry->ops = predefined_ops();
    for (const auto& [handle, op] : registry->ops) cached_ops.offer(handle, op);
    check_datatype_call(PMPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, forget, &registry->keyval, nullptr));
}

// No attribute may stay behind: the host could call forget() after this code has been unloaded.
void stop_datatypes() {
    if (registry == nullptr) return;
    std::vector<MPI_Datatype> attached;
    for (const Attribute* attribute : registry->attributes) attached.push_back(attribute->type);
    for (MPI_Datatype type : attached) PMPI_Type_delete_attr(type, registry->keyval);
    for (const auto& named : registry->other_named) cached_layouts.withdraw(named.first);
    PMPI_Type_free_keyval(&registry->keyval);
    delete std::exchange(registry, nullptr);
}

const Layout& uncached_layout_of(MPI_Datatype type) {
    if (type == MPI_DATATYPE_NULL || type == MPI_Datatype{}) fail(ErrorClass::type, "the datatype is null");
    if (FreeingDatatype::in_progress() || lost_its_description(type)) [[unlikely]]
        return layout_for_one_call(type);
    Words words;
    if (peek_description == nullptr || !peek_description(type, &words.of)) return ask_host(type);
    const Layout* known = words.size() <= memo_capacity ? recall(type, words) : nullptr;
    return known != nullptr ? *known : learn_in_place(type, words);
}

const Layout& uncached_layout_to_swap(MPI_Datatype type) {
    const Layout* layout = &layout_of(type);
    const Envelope envelope(type);
    if (host_takes_any_type_as_one_value() && layout->runs() == 1 && layout->true_lower() == 0) {
        using enum Element;
        for (const Element bits : {uint8, uint16, uint32, uint64, int128}) {
            if (size_of(bits) == layout->size()) layout = &Layout::of(bits);
        }
    } else if (!envelope.predefined()) {
        fail(ErrorClass::type, "compare-and-swap takes a predefined type");
    }
    if (envelope.combiner == MPI_COMBINER_NAMED && layout->predefined())
        cached_swap_layouts.offer(type, layout);
    return *layout;
}

void check_fetched_type(const Layout& layout) {
    if (!host_takes_any_type_as_one_value() || layout.runs() != 1)
        fail(ErrorClass::type, "fetch-and-op takes one value of a predefined type");
}

const Layout* find_layout(MPI_Datatype type) noexcept {
    try {
        return &layout_of(type);
    } catch (const std::exception&) {
        return nullptr;
    }
}

const Op* find_op(MPI_Op op) noexcept {
    if (const Op* cached = cached_ops.find(op)) return cached;
    for (const auto& [handle, known] : registry->ops) {
        if (handle == op) return &known;
    }
    return nullptr;
}

Op uncached_op_of(MPI_Op op) {
    const Op* found = find_op(op);
    if (found == nullptr)
        fail(ErrorClass::op, "one-sided communication takes only the predefined operations");
    return *found;
}

}  // namespace sidewire
