#include "datatype/segment.hpp"

#include "datatype/mover.hpp"

namespace sidewire {
namespace {

// The sink that describes runs instead of moving them.
template <class Entry>
class Lister {
public:
    explicit Lister(std::span<Entry> out) : out_(out) {}

    bool full() const { return full_; }
    std::size_t used() const { return used_; }
    Bytes listed() const { return listed_; }

    void run(Addresses at, Bytes length) {
        if (full_) return;
        if (used_ == 0 || at.to != end_) {
            full_ = used_ == out_.size();
            if (full_) return;
            ++used_;
            begin_ = at.to;
        }
        end_ = at.to + length;
        listed_ += length;
        set(out_[used_ - 1]);
    }

    void grid(Addresses at, Bytes length, const Steps& inner, const Steps& outer) {
        for (Count j = 0; j < outer.count && !full_; ++j) {
            for (Count i = 0; i < inner.count && !full_; ++i)
                run(at.stepped(outer, j).stepped(inner, i), length);
        }
    }

    void list(Addresses at, const BlockList& blocks, const Steps& repeat) {
        for (Count j = 0; j < repeat.count && !full_; ++j) {
            for (Count i = 0; i < blocks.count && !full_; ++i) {
                run(at.stepped(repeat, j).shifted(blocks.to[i], 0), blocks.starts[i + 1] - blocks.starts[i]);
            }
        }
    }

private:
    void set(Run& entry) const { entry = {static_cast<Bytes>(begin_), static_cast<Bytes>(end_ - begin_)}; }
    void set(iovec& entry) const { entry = {reinterpret_cast<void*>(begin_), end_ - begin_}; }

    std::span<Entry> out_;
    std::size_t used_ = 0;
    std::uintptr_t begin_ = 0;
    std::uintptr_t end_ = 0;
    Bytes listed_ = 0;
    bool full_ = false;
};

template <class Entry>
std::size_t list_runs(const Buffer& buffer, Bytes& position, std::span<Entry> out, Bytes limit) {
    limit = std::min(limit, buffer.size() - position);
    if (limit <= 0) return 0;
    Lister<Entry> lister(out);
    Walk(lister, Shaped::to)
        .items(*buffer.layout, buffer.count, {address(buffer.base), 0}, position, position + limit);
    position += lister.listed();
    return lister.used();
}

}  // namespace

void Segment::pack(std::byte* out, Bytes n) {
    Mover::copier().gather(out, buffer_, position_, n);
    position_ += n;
}

void Segment::reduce(Op op, const std::byte* in, Bytes n) {
    if (op != Op::no_op) Mover(kernels_for(op, buffer_.layout->element())).scatter(buffer_, in, position_, n);
    position_ += n;
}

void Segment::pack_scaled(const void* scale, std::byte* out, Bytes n) {
    const auto element = static_cast<std::size_t>(buffer_.layout->element());
    Mover(kernel_table.scaled_copy[element], scale).gather(out, buffer_, position_, n);
    position_ += n;
}

std::size_t Segment::flatten(std::span<Run> out, Bytes limit) {
    return list_runs({nullptr, buffer_.layout, buffer_.count}, position_, out, limit);
}

std::size_t Segment::iovecs(std::span<iovec> out, Bytes limit) {
    return list_runs(buffer_, position_, out, limit);
}

}  // namespace sidewire
