#include "datatype/layout.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>
#include <memory>
#include <mutex>
#include <numeric>
#include <unordered_map>
#include <unordered_set>

#include "datatype/marks.hpp"

namespace sidewire {
namespace {

template <class Value>
struct Located {
    Value value;
    int index;
};

constexpr Bytes extent_of(Element element) {
    switch (element) {
        case Element::short_int: return sizeof(Located<short>);
        case Element::long_int: return sizeof(Located<long>);
        case Element::double_int: return sizeof(Located<double>);
        case Element::long_double_int: return sizeof(Located<long double>);
        default: return size_of(element);
    }
}

// The one predefined type with a gap inside it.
constexpr std::array<std::int32_t, 2> short_int_offsets{0, offsetof(Located<short>, index)};
constexpr std::array<std::int32_t, 3> short_int_starts{0, sizeof(short), sizeof(short) + sizeof(int)};

bool equal(const Form& a, const Form& b) {
    return a.element == b.element && a.extent == b.extent && a.origin == b.origin && a.length == b.length &&
           std::ranges::equal(a.loops(), b.loops()) && std::ranges::equal(a.offsets, b.offsets) &&
           std::ranges::equal(a.starts, b.starts) && std::ranges::equal(a.parts, b.parts);
}

std::size_t hash_of(const Form& form) {
    std::uint64_t hash = 0;
    // The product is off the chain from one step to the next, so a long list costs a cycle a block.
    const auto mix = [&](std::uint64_t word) { hash = std::rotl(hash, 23) + word * 0x9e3779b97f4a7c15U; };
    const auto two = [](const std::int32_t& first) {
        std::uint64_t both = 0;
        std::memcpy(&both, &first, sizeof both);
        return both;
    };
    for (const Bytes field : {static_cast<Bytes>(form.element), form.extent, form.origin, form.length})
        mix(field);
    for (const Loop& loop : form.loops()) {
        mix(loop.count);
        mix(loop.stride);
    }
    for (std::size_t i = 0; i + 1 < form.offsets.size(); i += 2)
        mix(two(form.offsets[i]) + std::rotl(two(form.starts[i + 1]), 16));
    if (!form.offsets.empty()) mix(form.offsets.back());
    for (const Part& part : form.parts) {
        mix(part.offset);
        mix(part.count);
        mix(part.layout->id());
    }
    return hash;
}

struct InternTable {
    std::mutex mutex;
    std::unordered_multimap<std::size_t, const Layout*> layouts;
    std::uint64_t last_id = element_count;
};

// Never destroyed, since layouts are released from other destructors at exit.
InternTable& intern_table() {
    static auto* const table = new InternTable;
    return *table;
}

constexpr Range no_bounds{std::numeric_limits<Bytes>::max(), std::numeric_limits<Bytes>::min()};

Range hull(Range a, Range b) { return {std::min(a.begin, b.begin), std::max(a.end, b.end)}; }

Range shifted(Range range, Bytes by) { return {checked_sum(range.begin, by), checked_sum(range.end, by)}; }

}  // namespace

void throw_layout_overflow() { throw LayoutError("its size or its bounds do not fit in 64 bits"); }

struct Layout::Owned : Layout {
    Owned(const Form& form, std::size_t form_hash)
        : Layout(form),
          hash(form_hash),
          marks(form_, block_traits_),
          parts(form.parts.begin(), form.parts.end()) {
        block_traits_.marks = &marks;
        lists.reserve(form.offsets.size() + form.starts.size());
        lists.assign(form.offsets.begin(), form.offsets.end());
        lists.insert(lists.end(), form.starts.begin(), form.starts.end());
        form_.offsets = std::span(lists).first(form.offsets.size());
        form_.starts = std::span(lists).last(form.starts.size());
        form_.parts = parts;
        held.reserve(parts.size());
        for (const Part& part : parts) held.emplace_back(*part.layout);
    }
    Owned(const Owned&) = delete;
    Owned& operator=(const Owned&) = delete;
    ~Owned() { delete wire_map_.load(std::memory_order_relaxed); }

    std::size_t hash;
    std::vector<std::int32_t> lists;  // the offsets, and then the starts
    Marks marks;
    std::vector<Part> parts;
    std::vector<LayoutRef> held;
};

constexpr Layout::Layout(Element element)
    : size_(size_of(element)),
      bounds_{0, size_},
      id_(static_cast<std::uint64_t>(element) + 1),
      dense_(size_ == extent_of(element)),
      form_{.element = element, .extent = extent_of(element), .length = size_},
      runs_(1),
      run_divisor_(size_) {
    if (element == Element::short_int) {
        form_.offsets = short_int_offsets;
        form_.starts = short_int_starts;
        bounds_.end = form_.extent;
        splits_elements_ = true;
        runs_ = 2;
        run_divisor_ = sizeof(short);
        block_traits_ = {sizeof(short), sizeof(int), sizeof(int), sizeof(short)};
    }
}

template <std::size_t... Index>
constexpr std::array<Layout, element_count> Layout::make_predefined(std::index_sequence<Index...>) {
    return {Layout(static_cast<Element>(Index))...};
}

constinit const std::array<Layout, element_count> Layout::predefined_ =
    make_predefined(std::make_index_sequence<element_count>{});

Layout::Layout(const Form& form) : size_(form.length), form_(form), references_(1) {
    if (!form.offsets.empty()) {
        measure_blocks();
    } else if (!form.parts.empty()) {
        measure_parts();
    } else {
        bounds_ = {0, form.length};
        runs_ = form.length > 0 ? 1 : 0;
        run_divisor_ = form.length;
        dense_ = form.length == 0 || (form.loop_count == 0 && form.extent == form.length);
    }
    bounds_ = shifted(bounds_, form.origin);
    for (const Loop& loop : form.loops()) {
        bounds_ = hull(bounds_, shifted(bounds_, checked_product(loop.count - 1, loop.stride)));
        size_ = checked_product(size_, loop.count);
        runs_ *= loop.count;
    }
    checked_difference(bounds_.end, bounds_.begin);
    if (size_ % grain() != 0) throw LayoutError("its size is not a whole number of elements");
    splits_elements_ = run_divisor_ % grain() != 0;
}

// In 32 bits and in loops that are vectorised, since this runs for every block of a list that may be used
// only once.
void Layout::measure_blocks() {
    const std::int32_t* offsets = form_.offsets.data();
    const std::int32_t* starts = form_.starts.data();
    runs_ = std::ssize(form_.offsets);
    const Count blocks = runs_;
    std::int32_t shortest = starts[1] - starts[0], longest = shortest, lowest = offsets[0], last = lowest;
    std::int32_t bits = lowest | longest, closest = std::numeric_limits<std::int32_t>::max();
#pragma omp simd reduction(min : shortest, lowest, closest) reduction(max : longest, last) reduction(| : bits)
    for (Count i = 1; i < blocks; ++i) {
        const std::int32_t offset = offsets[i];
        const std::int32_t length = starts[i + 1] - starts[i];
        // Wrapping can only make far blocks seem close.
        const auto step = static_cast<std::int32_t>(static_cast<std::uint32_t>(offset) - offsets[i - 1]);
        const std::int32_t distance = step < 0 ? ~step : step;
        shortest = length < shortest ? length : shortest;
        longest = length > longest ? length : longest;
        lowest = offset < lowest ? offset : lowest;
        last = offset > last ? offset : last;
        closest = distance < closest ? distance : closest;
        bits |= offset | length;
    }
    // Only a block that starts within `longest` of the last one can end past it.
    const auto near = static_cast<std::int32_t>(std::max<Bytes>(Bytes{last} - longest, lowest));
    std::int32_t past_last = shortest;
#pragma omp simd reduction(max : past_last)
    for (Count i = shortest == longest ? blocks : 0; i < blocks; ++i) {
        const std::int32_t past =
            (offsets[i] > near ? offsets[i] : near) - last + (starts[i + 1] - starts[i]);
        past_last = past > past_last ? past : past_last;
    }
    bounds_ = {lowest, Bytes{last} + past_last};
    const BlockTraits& traits = block_traits_ = {shortest, longest, closest, bits & -bits};
    run_divisor_ = traits.longest;
    for (Count i = 1; i < runs_ && run_divisor_ != traits.alignment && !traits.uniform(); ++i) {
        if (form_.starts[i] % run_divisor_ != 0) run_divisor_ = std::gcd(run_divisor_, form_.starts[i]);
    }
    run_divisor_ = std::gcd(run_divisor_, form_.length);
}

void Layout::measure_parts() {
    bounds_ = no_bounds;
    for (const Part& part : form_.parts) {
        const Layout& item = *part.layout;
        Range range{};
        if (!item.reach(part.count, range)) throw_layout_overflow();
        bounds_ = hull(bounds_, shifted(range, part.offset));
        runs_ += item.dense_ ? 1 : part.count * item.runs_;
        run_divisor_ = std::gcd(run_divisor_, item.dense_ ? part.count * item.size_ : item.run_divisor_);
        depth_ = std::max(depth_, item.depth_ + 1);
    }
    if (depth_ > Form::max_depth) throw LayoutError("its irregular parts nest more than 64 deep");
}

LayoutRef Layout::intern(const Form& form) {
    if (equal(form, of(form.element).form_)) return of(form.element);
    const std::size_t hash = hash_of(form);
    InternTable& table = intern_table();
    const std::lock_guard lock(table.mutex);
    for (auto [entry, end] = table.layouts.equal_range(hash); entry != end; ++entry) {
        const Layout* known = entry->second;
        if (equal(known->form_, form) && known->retain_if_alive()) return LayoutRef(known);
    }
    // Should this throw, the caller still holds the parts, so that no release comes back for the lock.
    auto made = std::make_unique<Owned>(form, hash);
    made->id_ = ++table.last_id;
    table.layouts.emplace(hash, made.get());
    return LayoutRef(made.release());
}

std::size_t Layout::interned_count() {
    InternTable& table = intern_table();
    const std::lock_guard lock(table.mutex);
    return table.layouts.size();
}

// A layout stays in the table for a moment after its last release, and must not come back to life.
bool Layout::retain_if_alive() const {
    std::int64_t seen = references_.load(std::memory_order_relaxed);
    while (seen != 0 && !references_.compare_exchange_weak(seen, seen + 1, std::memory_order_relaxed)) {
    }
    return seen != 0;
}

void Layout::release() const {
    // Orders every holder's last use before the deletion.
    if (references_.fetch_sub(1, std::memory_order_acq_rel) != 1) return;
    const std::unique_ptr<const Owned> dying(static_cast<const Owned*>(this));
    InternTable& table = intern_table();
    const std::lock_guard lock(table.mutex);
    const auto [first, end] = table.layouts.equal_range(dying->hash);
    table.layouts.erase(std::find_if(first, end, [this](const auto& entry) { return entry.second == this; }));
}

Bytes Layout::footprint() const {
    const auto own = [](const Layout* layout) -> Bytes {
        if (layout->predefined()) return 0;
        const Form& form = layout->form_;
        return sizeof(Owned) + static_cast<const Owned*>(layout)->marks.footprint() +
               form.offsets.size_bytes() + form.starts.size_bytes() +
               form.parts.size() * (sizeof(Part) + sizeof(LayoutRef));
    };
    if (form_.parts.empty()) return own(this);
    const std::vector<const Layout*> all = closure(*this);
    return std::transform_reduce(all.begin(), all.end(), Bytes{0}, std::plus{}, own);
}

std::vector<const Layout*> closure(const Layout& layout) {
    std::vector<const Layout*> all;
    std::unordered_set<const Layout*> seen;
    const auto visit = [&](const auto& self, const Layout* next) -> void {
        for (const Part& part : next->form().parts) {
            if (seen.insert(part.layout).second) self(self, part.layout);
        }
        all.push_back(next);
    };
    visit(visit, &layout);
    return all;
}

}  // namespace sidewire
