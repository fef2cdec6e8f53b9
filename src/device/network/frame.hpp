#pragma once

#include <array>
#include <memory>
#include <vector>

#include "device/channel/peer.hpp"

namespace sidewire {

// What precedes every request and every reply on the network.
struct FrameHead {
    enum class Kind : std::uint8_t { request, reply, refusal, protest };

    ProcessId from;
    std::uint32_t sequence;     // of this frame among the sender's to this receiver; wraps
    std::uint32_t served;       // how many of the receiver's packets the sender has served; wraps
    std::uint32_t reply_bytes;  // of a request
    Kind kind;
    ServiceId service;
    std::uint8_t answer_now;
    std::uint8_t unused;
};
static_assert(sizeof(FrameHead) == 24);

class FramePool;

// A buffer that holds a FrameHead and what follows it.
struct Frame {
    FramePool* pool;
    void* carrier;  // for the transport to use
    Bytes capacity;
    Bytes length;
    std::unique_ptr<std::byte[]> storage;

    // Placed so that what follows the head starts a cache line.
    std::byte* data() const {
        const auto body = reinterpret_cast<Bytes>(storage.get() + sizeof(FrameHead));
        return storage.get() + (-body & 63);
    }
    ByteView view() const { return {data(), data() + length}; }
};

struct FrameRecycler {
    void operator()(Frame* frame) const;
};
using FramePtr = std::unique_ptr<Frame, FrameRecycler>;

// Frames of two sizes, so that small messages to many peers hold little memory.
class FramePool {
public:
    static constexpr Bytes small_frame = (16 << 10) + sizeof(FrameHead);
    static constexpr Bytes large_frame = (256 << 10) + sizeof(FrameHead);

    FramePtr take(Bytes bytes);
    void recycle(Frame* frame);
    Bytes lent_bytes() const { return lent_bytes_; }

private:
    std::vector<std::unique_ptr<Frame>>& spares(Bytes bytes) { return spares_[bytes > small_frame ? 1 : 0]; }

    std::array<std::vector<std::unique_ptr<Frame>>, 2> spares_;
    Bytes lent_bytes_ = 0;
};

}  // namespace sidewire
