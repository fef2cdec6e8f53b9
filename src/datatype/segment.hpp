#pragma once

#include <sys/uio.h>

#include "datatype/layout.hpp"

namespace sidewire {

// `count` items of a layout, for which Layout::reach holds. `base` is null for MPI_BOTTOM.
struct Buffer {
    std::byte* base;
    const Layout* layout;
    Count count;
    Bytes size() const { return count * layout->size(); }
};

struct Run {
    Bytes offset;
    Bytes length;
    bool operator==(const Run&) const = default;
};

// A cursor over a buffer's packed bytes, which have no padding and need no alignment.
// Every call moves it on. The caller asks for no more than remaining().
class Segment {
public:
    Segment(const Buffer& buffer, Bytes position = 0) : buffer_(buffer), position_(position) {}

    Bytes position() const { return position_; }
    Bytes remaining() const { return buffer_.size() - position_; }

    void pack(std::byte* out, Bytes n);
    void unpack(const std::byte* in, Bytes n) { reduce(Op::replace, in, n); }
    // Unless `op` is replace or no_op, the position and `n` are multiples of the grain.
    void reduce(Op op, const std::byte* in, Bytes n);
    // Packs *scale * value. `scale` points to one element, which allows_scale.
    void pack_scaled(const void* scale, std::byte* out, Bytes n);

    // Describe up to `limit` further bytes (fewer where the buffer ends or `out` fills), joining runs
    // that touch. They return the entries used; position() tells how far those went.
    std::size_t flatten(std::span<Run> out, Bytes limit);
    std::size_t iovecs(std::span<iovec> out, Bytes limit);

private:
    Buffer buffer_;
    Bytes position_;
};

}  // namespace sidewire
