#pragma once

#include <atomic>
#include <vector>

#include "datatype/form.hpp"

namespace sidewire {

// A bit for each byte of a block list from its first block on, for the kernels that go by masks. Making them
// costs as much as moving the list a few times, and many lists are used once, so they are made on demand.
class Marks {
public:
    Marks(const Form& form, const BlockTraits& traits);
    ~Marks() { delete bits_.load(std::memory_order_relaxed); }
    Marks(const Marks&) = delete;
    Marks& operator=(const Marks&) = delete;

    // Null unless the blocks ascend and lie close, and enough of them have been moved, these included.
    const std::uint64_t* for_moving(Count blocks) const {
        const Bits* bits = bits_.load(std::memory_order_acquire);
        if (bits == nullptr && words_ > 0) bits = make_if_due(blocks);
        return bits != nullptr && !bits->empty() ? bits->data() : nullptr;
    }
    // Once they are made.
    Bytes footprint() const { return words_ * Bytes{sizeof(std::uint64_t)}; }

private:
    using Bits = std::vector<std::uint64_t>;

    const Bits* make_if_due(Count blocks) const;
    Bits make() const;

    const Form& form_;
    Count words_ = 0;
    mutable std::atomic<Count> blocks_moved_{0};      // a lost update only delays them
    mutable std::atomic<const Bits*> bits_{nullptr};  // publishes them
};

}  // namespace sidewire
