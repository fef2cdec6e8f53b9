#pragma once

#include <memory>

#include "datatype/segment.hpp"

namespace sidewire {

// A block list under construction, in the 32 bits of a form. Its first block lies at 0.
class Blocks {
public:
    explicit Blocks(std::size_t size)
        : storage_(std::make_unique_for_overwrite<std::int32_t[]>(2 * size + 1)),
          starts_(storage_.get() + size),
          size_(size) {
        starts_[0] = 0;
    }

    std::size_t size() const { return size_; }
    Run operator[](std::size_t i) const { return {storage_[i], starts_[i + 1] - starts_[i]}; }
    // Only ever shorter.
    void resize(std::size_t size) { size_ = size; }

    // Block i, whose packed bytes end at `end`. The caller has checked that both fit.
    void set(std::size_t i, Bytes offset, Bytes end) {
        storage_[i] = static_cast<std::int32_t>(offset);
        starts_[i + 1] = static_cast<std::int32_t>(end);
    }

    // Makes one block of those that touch.
    void join();

    // Cuts joined blocks into pieces of one length, if they are multiples of the shortest and that pays.
    void even_out();

    // Equal blocks move more than twice as fast as short ones whose lengths have to be read.
    static bool pieces_pay(Count pieces, Bytes length, Count joined) {
        return joined >= 16 && length <= 64 && pieces < most_pieces_per_block * joined;
    }

    // Points into this object.
    Form form(Element element) const;

private:
    static constexpr Count most_pieces_per_block = 2;

    std::unique_ptr<std::int32_t[]> storage_;  // the offsets, and then the starts
    std::int32_t* starts_;
    std::size_t size_;
};

}  // namespace sidewire
