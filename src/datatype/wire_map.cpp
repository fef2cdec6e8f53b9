// A map is the closure of a layout, each node after its parts and the layout itself last.
// Every number is a variable-length integer (7 bits a byte, zigzag for the sign):
//
//   node   element, extent, origin, loops, (count, stride)..., body
//   body   0, length                                  one run
//          n > 0, length or 0, (gap, [length])...     n blocks; each has a length where they differ
//          n < 0, (offset, count, index of node)...   -n parts
#include "datatype/wire_map.hpp"

#include <limits>
#include <memory>
#include <unordered_map>

namespace sidewire {
namespace {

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
        Bytes end = 0;
        for (std::size_t i = 0; i < form.offsets.size(); ++i) {
            const Bytes length = form.starts[i + 1] - form.starts[i];
            number(form.offsets[i] - end);
            if (!uniform) number(length);
            end = form.offsets[i] + length;
        }
    }

    std::vector<std::byte> bytes_;
    std::unordered_map<const Layout*, std::int64_t> indices_;
};

// Checks what a form promises (positive counts and lengths, a body that adds up); Layout::intern
// works out the rest. Containers grow only as input is consumed.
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
        const Bytes uniform = number(0, most_in_list);
        std::vector<std::int32_t> offsets;
        std::vector<std::int32_t> starts{0};
        for (Bytes end = 0; count > 0; --count) {
            const Bytes offset = end + number(-most_in_list - 1 - end, most_in_list - end);
            const Bytes length = uniform != 0 ? uniform : number(1, most_in_list);
            form.length += length;
            require(form.length <= most_in_list);
            offsets.push_back(offset);
            starts.push_back(form.length);
            end = offset + length;
        }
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
