#include "device/network/frame.hpp"

namespace sidewire {

constexpr std::size_t most_spares = 32;

void FrameRecycler::operator()(Frame* frame) const { frame->pool->recycle(frame); }

FramePtr FramePool::take(Bytes bytes) {
    auto& ready = spares(bytes);
    if (ready.empty()) {
        ready.reserve(most_spares);  // so that recycling, which the transport calls back, cannot throw
        const Bytes capacity = bytes > small_frame ? large_frame : small_frame;
        ready.push_back(std::make_unique<Frame>(
            Frame{this, nullptr, capacity, 0, std::make_unique_for_overwrite<std::byte[]>(capacity + 63)}));
    }
    FramePtr frame(ready.back().release());
    ready.pop_back();
    frame->length = bytes;
    lent_bytes_ += frame->capacity;
    return frame;
}

void FramePool::recycle(Frame* frame) {
    std::unique_ptr<Frame> owned(frame);
    lent_bytes_ -= frame->capacity;
    if (spares(frame->capacity).size() < most_spares) spares(frame->capacity).push_back(std::move(owned));
}

}  // namespace sidewire
