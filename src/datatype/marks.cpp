#include "datatype/marks.hpp"

#include <memory>

namespace sidewire {

Marks::Marks(const Form& form, const BlockTraits& traits) : form_(form) {
    const Count blocks = std::ssize(form.offsets);
    if (blocks < 4 || form.offsets[0] != 0) return;
    const Bytes span = Bytes{form.offsets.back()} + form.length - form.starts[blocks - 1];
    if (span > 0 && span <= (traits.uniform() && traits.longest <= 64 ? 32 : 3 * 64) * blocks)
        words_ = span / 64 + 1;
}

const Marks::Bits* Marks::make_if_due(Count blocks) const {
    constexpr Count uses_without = 3;
    const Count moved = blocks_moved_.load(std::memory_order_relaxed) + blocks;
    blocks_moved_.store(moved, std::memory_order_relaxed);
    if (moved <= uses_without * std::ssize(form_.offsets)) return nullptr;
    auto made = std::make_unique<const Bits>(make());
    const Bits* known = nullptr;
    return bits_.compare_exchange_strong(known, made.get(), std::memory_order_acq_rel) ? made.release()
                                                                                       : known;
}

// As one long number, the marks are the sum over the blocks of 2^end - 2^begin. Borrows come last.
Marks::Bits Marks::make() const {
    Bits bits(words_);
    for (Bytes i = 0, end = 0; i < std::ssize(form_.offsets); ++i) {
        const Bytes begin = form_.offsets[i];
        if (begin < end) return {};
        end = begin + form_.starts[i + 1] - form_.starts[i];
        if (end >> 6 >= words_) return {};
        bits[begin >> 6] -= std::uint64_t{1} << (begin & 63);
        bits[end >> 6] += std::uint64_t{1} << (end & 63);
    }
    for (std::size_t i = 1; i < bits.size(); ++i) bits[i] -= bits[i - 1] >> 63;
    return bits;
}

}  // namespace sidewire
