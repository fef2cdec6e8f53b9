#include "device/network/connection.hpp"

#include <cstring>
#include <utility>

namespace sidewire {
namespace {

// For all peers together, so that sending to thousands at once does not take a window's worth for each.
constexpr Bytes most_in_frames = Bytes{64} << 20;

}  // namespace

ByteSpan Connection::open(Bytes least) {
    if (peer_.lost.load(std::memory_order_relaxed)) return {};
    if (credits_.exhausted() || network_.frames_.lent_bytes() >= most_in_frames) return {};
    open_ = network_.frames_.take(least + sizeof(FrameHead));
    return {open_->data() + sizeof(FrameHead), open_->data() + open_->capacity};
}

bool Connection::send(const PacketHead& head) {
    const Bytes bytes = head.request_bytes + head.reply_bytes;
    unanswered_.push({credits_.cost(bytes), head.reply_bytes});
    credits_.spend(bytes);
    // Credit comes back with answers, so here it is the sender that asks for a batch of it.
    credits_.accrue(bytes);
    const bool answer_now = head.answer_now || head.reply_bytes > 0 || credits_.batch_is_due();
    if (answer_now) credits_.take_batch();

    FrameHead frame{};
    frame.kind = FrameHead::Kind::request;
    frame.service = head.service;
    frame.reply_bytes = static_cast<std::uint32_t>(head.reply_bytes);
    frame.answer_now = answer_now ? 1 : 0;
    open_->length = head.request_bytes + sizeof frame;
    transmit(std::move(open_), frame);
    return answer_now;
}

void Connection::transmit(FramePtr frame, FrameHead head) {
    if (peer_.lost.load(std::memory_order_relaxed)) return;
    head.from = network_.self_;
    head.sequence = frames_sent_++;
    head.served = served_;
    std::memcpy(frame->data(), &head, sizeof head);
    network_.transport_->send(peer_, std::move(frame));
}

void Connection::arrived(const FrameHead& head, ByteView body) noexcept try {
    if (peer_.lost.load(std::memory_order_relaxed)) return;
    if (head.kind == FrameHead::Kind::protest)
        return network_.receiver_.lost(peer_, "it could not take a frame of ours");
    if (head.sequence != frames_delivered_ || !admitted(head, body)) return hold(head, body);
    deliver(head, body);
    if (!early_.empty()) resume();
} catch (const std::exception& error) {
    disconnect(error);
}

void Connection::resume() noexcept try {
    for (auto next = early_.find(frames_delivered_); next != early_.end();
         next = early_.find(frames_delivered_)) {
        if (!admitted(next->second.head, next->second.body)) return;
        const Early early = std::move(early_.extract(next).mapped());
        credits_.release(std::ssize(early.body));
        deliver(early.head, early.body);
    }
} catch (const std::exception& error) {
    disconnect(error);
}

bool Connection::admitted(const FrameHead& head, ByteView body) {
    if (head.kind != FrameHead::Kind::request || network_.receiver_.admits(head.service, body)) return true;
    network_.held_.insert(this);
    return false;
}

void Connection::disconnect(const std::exception& cause) noexcept {
    disconnect(loss_reason("a frame of its could not be served", cause));
}

void Connection::disconnect(const std::string& why) noexcept {
    FrameHead protest{};
    protest.kind = FrameHead::Kind::protest;
    best_effort([&] { transmit(network_.frames_.take(sizeof protest), protest); });
    network_.receiver_.lost(peer_, why);
}

void Connection::hold(const FrameHead& head, ByteView body) {
    if (!credits_.hold(std::ssize(body))) return disconnect();
    early_.emplace(head.sequence, Early{head, {body.begin(), body.end()}});
}

void Connection::deliver(const FrameHead& head, ByteView body) {
    ++frames_delivered_;
    if (peer_.lost.load(std::memory_order_relaxed)) return;
    if (head.kind > FrameHead::Kind::refusal || !take_answers(head, body)) return disconnect();
    if (head.kind == FrameHead::Kind::request) serve(head, body);
}

// A reply belongs to the last packet that it counts as served; those before it had nothing to say.
bool Connection::take_answers(const FrameHead& head, ByteView body) {
    if (head.served - answered_ > unanswered_.size()) return false;
    while (answered_ != head.served) {
        const Unanswered packet = unanswered_.front();
        const bool own = ++answered_ == head.served && head.kind != FrameHead::Kind::request;
        const bool accepted = !own || head.kind == FrameHead::Kind::reply;
        const ByteView reply = own ? body : ByteView{};
        if (accepted && std::ssize(reply) != packet.reply_bytes) return false;
        unanswered_.pop();
        credits_.refund(packet.cost);
        network_.receiver_.answered(peer_, accepted, reply);
    }
    return true;
}

void Connection::serve(const FrameHead& head, ByteView request) {
    if (head.reply_bytes > limits.packet) return disconnect();
    FramePtr reply = network_.frames_.take(head.reply_bytes + sizeof head);
    const bool accepted = network_.receiver_.serve(peer_, head.service, request,
                                                   {reply->data() + sizeof head, head.reply_bytes});
    ++served_;
    if (accepted && head.answer_now == 0 && head.reply_bytes == 0) return;

    FrameHead answer{};
    answer.kind = accepted ? FrameHead::Kind::reply : FrameHead::Kind::refusal;
    if (!accepted) reply->length = sizeof answer;
    transmit(std::move(reply), answer);
}

}  // namespace sidewire
