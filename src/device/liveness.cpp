#include "device/liveness.hpp"

#include <cstring>

namespace sidewire {

void Liveness::note(ProcessId id) {
    if (id != ProcessId{} && known_.insert(id).second) news_[known_.size() % news_.size()] = id;
}

void Liveness::inquire(Peer& peer) {
    if (&peer == &device_.self() || inquiries_.contains(&peer)) return;
    Outbox& outbox = device_.outbox(peer);
    std::byte* request = outbox.try_append(ServiceId::liveness, packet_alignment, sizeof(News));
    if (request == nullptr) return;
    std::memset(request, 0, packet_alignment);
    inquiries_[&peer] = outbox.newest();
    outbox.push();
}

bool Liveness::serve(Peer& /*from*/, ByteView /*request*/, ByteSpan reply) {
    if (reply.size() != sizeof news_) return false;
    std::memcpy(reply.data(), news_.data(), sizeof news_);
    device_.activate(ServiceId::liveness);
    return true;
}

// The inquirer may be waiting for a lock of ours, which any peer may hold.
bool Liveness::advance() {
    device_.look_for_losses();
    return false;
}

void Liveness::answered(Peer& by, PacketNumber packet, bool accepted, ByteView reply) {
    if (inquiries_.empty()) [[likely]]
        return;
    const auto inquiry = inquiries_.find(&by);
    if (inquiry == inquiries_.end() || inquiry->second != packet) return;
    inquiries_.erase(inquiry);
    News news{};
    if (accepted) std::memcpy(news.data(), reply.data(), sizeof news);
    for (const ProcessId id : news) note(id);
}

}  // namespace sidewire
