#include "device/channel/outbox.hpp"

#include <algorithm>

#include "base/counters.hpp"

namespace sidewire {

bool Outbox::reopen(ServiceId service, Bytes least) {
    push();
    const ByteSpan room = link_->open(least);
    if (room.empty()) return false;
    start_ = room.data();
    room_ = std::min(std::ssize(room), least + limits_.batch);
    head_ = {service, 0, 0, false};
    if (!listed_) list_(*this);
    listed_ = true;
    return true;
}

void Outbox::send() {
    start_ = nullptr;
    room_ = -1;
    ++sent_;
    if (link_->send(head_)) answer_due_ = sent_;
    count(Counter::packets_sent);
}

void Outbox::demand_answer() {
    // The packet itself may have gone already; an empty one then carries the demand.
    if (start_ == nullptr && !reopen(head_.service, 0)) return;
    head_.answer_now = true;
    send();
}

}  // namespace sidewire
