#include "datatype/builders.hpp"

#include <algorithm>

#include "datatype/memo.hpp"

namespace sidewire {
namespace {

// Puts one more loop round the form, merged with the last where it can be; false if there is no room.
bool wrap(Form& form, Loop loop) {
    if (loop.count == 1) return true;
    if (form.loop_count == 0 && form.body_is_run() && loop.stride == form.length) {
        form.length = checked_product(form.length, loop.count);
        return true;
    }
    if (form.loop_count > 0) {
        Loop& last = form.loop_slots[form.loop_count - 1];
        if (continues(last.count, last.stride, loop.stride)) {
            last.count = checked_product(last.count, loop.count);
            return true;
        }
    }
    if (form.loop_count == Form::max_loops) return false;
    form.loop_slots[form.loop_count++] = loop;
    return true;
}

struct Patch {
    Count size() const { return 1 + std::ssize(counts) + std::ssize(strides); }

    template <class Visit>
    void each(Visit visit) const {
        visit(static_cast<std::int64_t>(element));
        for (const Count count : counts) visit(count);
        for (const Bytes stride : strides) visit(stride);
    }

    Element element;
    std::span<const Count> counts;
    std::span<const Bytes> strides;
};

LayoutRef build_strided(Element element, std::span<const Count> counts, std::span<const Bytes> strides) {
    if (counts[0] % size_of(element) != 0) throw LayoutError("its rows are not a whole number of elements");
    std::vector<Loop> loops{{counts[0] / size_of(element), Layout::of(element).extent()}};
    for (std::size_t i = 0; i < strides.size(); ++i) loops.push_back({counts[i + 1], strides[i]});
    const LayoutRef patch = nest(Layout::of(element), loops, 0, 0);
    return nest(*patch, {}, 0, patch->true_upper() - patch->true_lower());
}

}  // namespace

LayoutRef nest_form(Form form, std::span<const Loop> loops, Bytes origin, Bytes extent) {
    while (!loops.empty() && wrap(form, loops.front())) loops = loops.subspan(1);
    if (loops.empty()) {
        form.origin = checked_sum(form.origin, origin);
        form.extent = extent;
        return Layout::intern(form);
    }
    const LayoutRef full = Layout::intern(form);
    const Part part{0, 0, 1, full.get()};
    return nest_form({.element = form.element, .length = full->size(), .parts = {&part, 1}}, loops, origin,
                     extent);
}

LayoutRef nest(const Layout& item, std::span<const Loop> loops, Bytes origin, Bytes extent) {
    for (const Loop& loop : loops) check_not_negative(loop.count);
    if (item.size() == 0 || std::ranges::any_of(loops, [](const Loop& loop) { return loop.count == 0; })) {
        return Layout::intern({.element = item.element(), .extent = extent});
    }
    return nest_form(item.form(), loops, origin, extent);
}

const Layout& strided_layout(Element element, std::span<const Count> counts, std::span<const Bytes> strides) {
    if (counts.size() != strides.size() + 1) throw LayoutError("it needs one more count than strides");
    const Patch patch{element, counts, strides};
    LayoutMemo& memo = LayoutMemo::local<Patch>();
    if (const LayoutMemo::Entry* entry = memo.find(patch)) return *entry->layout;
    return memo.insert(patch, build_strided(element, counts, strides));
}

}  // namespace sidewire
