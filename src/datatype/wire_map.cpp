// A map is the closure of a layout, each node after its parts and the layout itself last.
// A number is a variable-length integer (7 bits a byte, zigzag for the sign). A list may be long and be sent
// for a single use, so its steps have one width, in which they are read several times as fast.
//
//   node   element, extent, origin, loops, (count, stride)..., body
//   body   0, length                                  one run
//          n > 0, length, steps to each offset        n equal blocks
//          n > 0, 0, the same, steps to each end      n blocks
//          n < 0, (offset, count, index of node)...   -n parts
//   steps  width, n signed integers of that width     from 0, wrapping at 32 bits
#include "datatype/wire_map.hpp"

#include <algorithm>
#include <cstring>
#include <limits>
#include <memory>
#include <unordered_map>

namespace sidewire {
namespace {

template <class Action>
void with_step_type(std::int64_t width, Action action) {
    if (width == 1) return action(std::int8_t{});
    if (width == 2) return action(std::int16_t{});
    action(std::int32_t{});
}

class Writer {
public:
    std::vector<std::byte> write(const Layout& layout) {
        for (const Layout* next : closure(layout)) node(*next);
        bytes_.shrink_to_fit();
        return std::move(bytes_);
    }

private:
    void number(std::int64_t value) {
        std::uint64_t bits =
            (static_cast<std::uint64_t>(value) << 1) ^ static_cast<std::uint64_t>(value >> 63);
        for (; bits >= 0x80; bits >>= 7) bytes_.push_back(static_cast<std::byte>(bits | 0x80));
        bytes_.push_back(static_cast<std::byte>(bits));
    }

    void node(const Layout& layout) {
        const Form& form = layout.form();
        number(static_cast<std::int64_t>(form.element));
        number(form.extent);
        number(form.origin);
        number(form.loop_count);
        for (const Loop& loop : form.loops()) {
            number(loop.count);
            number(loop.stride);
        }
        number(std::ssize(form.offsets) - std::ssize(form.parts));
        if (form.body_is_run()) number(form.length);
        if (!form.offsets.empty()) blocks(form, layout.block_traits().uniform());
        for (const Part& part : form.parts) {
            number(part.offset);
            number(part.count);
            number(indices_.at(part.layout));
        }
        indices_.emplace(&layout, std::ssize(indices_));
    }

    void blocks(const Form& form, bool uniform) {
        number(uniform ? form.starts[1] : 0);
        steps(form.offsets);
        if (!uniform) steps(form.starts.subspan(1));
    }

    void steps(std::span<const std::int32_t> values) {
        const auto step = [&](std::size_t i) {
            return static_cast<std::int32_t>(std::int64_t{values[i]} - (i > 0 ? values[i - 1] : 0));
        };
        std::int32_t bits = 0;
        for (std::size_t i = 0; i < values.size(); ++i) bits |= step(i) ^ step(i) >> 31;
        const int width = bits <= INT8_MAX ? 1 : bits <= INT16_MAX ? 2 : 4;
        number(width);
        bytes_.resize(bytes_.size() + values.size() * width);
        with_step_type(width, [&](auto narrow) {
            std::byte* out = &bytes_[bytes_.size() - values.size() * sizeof narrow];
            for (std::size_t i = 0; i < values.size(); ++i, out += sizeof narrow) {
                narrow = static_cast<decltype(narrow)>(step(i));
                std::memcpy(out, &narrow, sizeof narrow);
            }
        });
    }

    std::vector<std::byte> bytes_;
    std::unordered_map<const Layout*, std::int64_t> indices_;
};

// Checks what a form promises (positive counts and lengths, a body that adds up); Layout::intern
// works out the rest. No container is longer than the input that is left.
class Reader {
public:
    explicit Reader(std::span<const std::byte> map) : rest_(map) {}

    LayoutRef read() {
        do {
            nodes_.push_back(node());
        } while (!rest_.empty());
        return nodes_.back();
    }

private:
    static constexpr std::int64_t most = std::numeric_limits<std::int64_t>::max();
    static constexpr std::int64_t most_in_list = std::numeric_limits<std::int32_t>::max();

    static void require(bool condition) {
        if (!condition) throw LayoutError("its wire map is malformed");
    }

    std::int64_t number() {
        std::uint64_t bits = 0;
        for (int shift = 0;; shift += 7) {
            require(!rest_.empty());
            const auto next = static_cast<std::uint64_t>(rest_.front());
            require(shift < 63 || next <= 1);
            rest_ = rest_.subspan(1);
            bits |= (next & 0x7f) << shift;
            if (next < 0x80) return static_cast<std::int64_t>((bits >> 1) ^ (0 - (bits & 1)));
        }
    }

    std::int64_t number(std::int64_t low, std::int64_t high) {
        const std::int64_t value = number();
        require(low <= value && value <= high);
        return value;
    }

    void steps(std::span<std::int32_t> values) {
        const std::int64_t width = number(1, 4);
        require(width != 3 && values.size() * width <= rest_.size());
        with_step_type(width, [values, in = rest_.data()](auto step) {
            std::uint32_t sum = 0;
            for (std::size_t i = 0; i < values.size(); ++i) {
                std::memcpy(&step, in + i * sizeof step, sizeof step);
                values[i] = static_cast<std::int32_t>(sum += step);
            }
        });
        rest_ = rest_.subspan(values.size() * width);
    }

    LayoutRef node() {
        Form form;
        form.element = static_cast<Element>(number(0, element_count - 1));
        form.extent = number();
        form.origin = number();
        form.loop_count = static_cast<int>(number(0, Form::max_loops));
        for (int i = 0; i < form.loop_count; ++i) form.loop_slots[i] = {number(2, most), number()};
        const Count entries = number(-std::ssize(rest_), std::ssize(rest_));
        if (entries > 0) return with_blocks(form, entries);
        if (entries < 0) return with_parts(form, -entries);
        form.length = number(0, most);
        require(form.length > 0 || (form.loop_count == 0 && form.origin == 0));
        return Layout::intern(form);
    }

    LayoutRef with_blocks(Form form, Count count) {
        const auto uniform = static_cast<std::int32_t>(number(0, most_in_list / count));
        const auto lists = std::make_unique_for_overwrite<std::int32_t[]>(2 * count + 1);
        const std::span offsets(lists.get(), count);
        const std::span starts(lists.get() + count, count + 1);
        steps(offsets);
        if (uniform != 0) {
#pragma omp simd
            for (int i = 0; i < static_cast<int>(count); ++i) starts[i + 1] = (i + 1) * uniform;
        } else {
            steps(starts.subspan(1));
        }
        starts[0] = 0;
        require(uniform != 0 || std::ranges::adjacent_find(starts, std::greater_equal{}) == starts.end());
        form.length = starts.back();
        form.offsets = offsets;
        form.starts = starts;
        return Layout::intern(form);
    }

    LayoutRef with_parts(Form form, Count count) {
        std::vector<Part> parts;
        for (; count > 0; --count) {
            const Part part{number(), form.length, number(1, most),
                            nodes_[number(0, std::ssize(nodes_) - 1)].get()};
            require(part.layout->size() > 0);
            form.length = checked_sum(form.length, checked_product(part.count, part.layout->size()));
            parts.push_back(part);
        }
        form.parts = parts;
        return Layout::intern(form);
    }

    std::span<const std::byte> rest_;
    std::vector<LayoutRef> nodes_;
};

}  // namespace

std::span<const std::byte> wire_map(const Layout& layout) {
    // Acquires the bytes from the thread that published them.
    const std::vector<std::byte>* map = layout.wire_map_.load(std::memory_order_acquire);
    if (map != nullptr) return *map;
    auto made = std::make_unique<const std::vector<std::byte>>(Writer().write(layout));
    if (layout.wire_map_.compare_exchange_strong(map, made.get(), std::memory_order_acq_rel))
        map = made.release();
    return *map;
}

LayoutRef decode_wire_map(std::span<const std::byte> map) {
    try {
        return Reader(map).read();
    } catch (const LayoutError&) {
        return {};
    }
}

}  // namespace sidewire
