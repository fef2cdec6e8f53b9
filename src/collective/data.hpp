#pragma once

#include "datatype/transfer.hpp"

namespace sidewire {

// A position among packed bytes: a plain address, or so far into a buffer that has gaps.
class Data {
public:
    Data() = default;
    Data(const std::byte* address) : at_(reinterpret_cast<Bytes>(address)) {}
    // The buffer must outlive this.
    explicit Data(const Buffer& buffer) {
        if (buffer.layout->dense())
            at_ = reinterpret_cast<Bytes>(buffer.base) + buffer.layout->true_lower();
        else
            gapped_ = &buffer;
    }

    Data operator+(Bytes bytes) const {
        Data further = *this;
        further.at_ += bytes;
        return further;
    }
    // Only where there are no gaps.
    std::byte* address() const { return reinterpret_cast<std::byte*>(at_); }

    void pack(std::byte* out, Bytes bytes) const {
        if (gapped_ == nullptr)
            apply(Op::replace, Element::byte, out, address(), bytes);
        else
            Segment(*gapped_, at_).pack(out, bytes);
    }
    void unpack(const std::byte* in, Bytes bytes) const {
        if (gapped_ == nullptr)
            apply(Op::replace, Element::byte, address(), in, bytes);
        else
            Segment(*gapped_, at_).unpack(in, bytes);
    }
    // If both have gaps, they are equally far into their buffers.
    void copy_from(Data from, Bytes bytes) const {
        if (gapped_ == nullptr)
            from.pack(address(), bytes);
        else if (from.gapped_ == nullptr)
            unpack(from.address(), bytes);
        else
            transfer(Op::replace, *gapped_, *from.gapped_, at_, bytes);
    }

private:
    const Buffer* gapped_ = nullptr;
    Bytes at_ = 0;
};

struct Reduction {
    Op op = Op::no_op;
    Element element = Element::byte;

    Bytes grain() const { return size_of(element); }
    // out = left op right, where `out` may be either operand.
    void combine(std::byte* out, const std::byte* left, const std::byte* right, Bytes bytes) const;
};

// What becomes of bytes from another rank: they are stored, or reduced with this rank's own.
struct Sink {
    Data to;
    const std::byte* mine = nullptr;
    // Two ranks that form the same result must order the operands alike: max(0.0, -0.0) depends on it.
    bool theirs_first = false;

    void take(Reduction reduction, const std::byte* theirs, Bytes offset, Bytes bytes) const {
        if (mine == nullptr)
            (to + offset).unpack(theirs, bytes);
        else if (theirs_first)
            reduction.combine(to.address() + offset, theirs, mine + offset, bytes);
        else
            reduction.combine(to.address() + offset, mine + offset, theirs, bytes);
    }
};

}  // namespace sidewire
