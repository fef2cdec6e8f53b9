#pragma once

#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "device/channel/channel.hpp"

namespace sidewire {

// Batches messages to one peer into packets, and counts the packets sent and answered.
// Used with the device's lock held; a message must be written before that is released.
class Outbox {
public:
    // `list` tells its owner that there may be an open packet, until it calls push_listed.
    Outbox(std::unique_ptr<Link> link, std::function<void(Outbox&)> list)
        : link_(std::move(link)), limits_(link_->limits()), list_(std::move(list)) {}

    // Where to write a message; null while there is no credit. Both sizes are multiples of
    // packet_alignment, and together at most limits().packet.
    std::byte* try_append(ServiceId service, Bytes request, Bytes reply = 0) {
        if (request + reply > room_ || service != head_.service) [[unlikely]] {
            if (!reopen(service, request + reply)) return nullptr;
        }
        std::byte* message = start_ + head_.request_bytes;
        head_.request_bytes += request;
        head_.reply_bytes += reply;
        room_ -= request + reply;
        return message;
    }

    // The packet that holds the newest message.
    PacketNumber newest() const { return sent_ + (start_ != nullptr ? 1 : 0); }
    PacketNumber sent() const { return sent_; }
    PacketNumber answered() const { return answered_; }
    const Link::Limits& limits() const { return limits_; }

    void push() {
        if (start_ != nullptr) send();
    }
    // For a wait to call again and again: sees to it that the packet's answer comes, and says if it has.
    bool poll_answer(PacketNumber packet) {
        if (answered_ >= packet) return true;
        if (packet > answer_due_) demand_answer();
        return false;
    }

    // For its owner.
    PacketNumber count_answer() { return ++answered_; }
    // Whether an answer is due, and none has come since the last call.
    bool stalled() {
        return std::exchange(answered_before_, answered_) == answered_ && answered_ < answer_due_;
    }
    void push_listed() {
        listed_ = false;
        push();
    }

private:
    bool reopen(ServiceId service, Bytes least);
    void send();
    void demand_answer();

    std::byte* start_ = nullptr;  // of the open packet, if there is one
    Bytes room_ = -1;
    PacketHead head_{};
    PacketNumber sent_ = 0;
    PacketNumber answered_ = 0;
    PacketNumber answered_before_ = 0;
    PacketNumber answer_due_ = 0;  // the newest packet whose answer will come unasked
    bool listed_ = false;
    std::unique_ptr<Link> link_;
    Link::Limits limits_;
    std::function<void(Outbox&)> list_;
};

}  // namespace sidewire
