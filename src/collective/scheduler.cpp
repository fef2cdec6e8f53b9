#include "collective/scheduler.hpp"

#include <algorithm>
#include <cstring>

namespace sidewire {

Scheduler::Scheduler(Device& device) : device_(device) {
    const Device::Guard guard = device_.lock();
    device_.attach(ServiceId::collective, this);
}

Scheduler::~Scheduler() {
    const Device::Guard guard = device_.lock();
    device_.attach(ServiceId::collective, nullptr);
}

Scheduler::Handle Scheduler::make(std::shared_ptr<const Team> team, bool has_gpu) {
    return {new Communicator(*this, std::move(team), has_gpu), {this}};
}

// Process ids are random, so contexts counted up from them are as unlikely to collide.
std::uint64_t Scheduler::new_context() {
    return static_cast<std::uint64_t>(device_.self().id) +
           contexts_made_.fetch_add(1, std::memory_order_relaxed);
}

void Scheduler::close(Communicator* communicator) {
    const Device::Guard guard = device_.lock();
    communicator->closed_ = true;
    if (std::ranges::find(busy_, communicator) == busy_.end()) dispose(communicator);
}

void Scheduler::dispose(Communicator* communicator) {
    const std::unique_ptr<Communicator> owned(communicator);
    CommunicatorState& state = owned->schedule_.state;
    if (state.messages != nullptr) messages_.erase(owned->context_);
    if (owned->segment_size_ == SegmentSize::roomy) roomy_segments_.fetch_sub(1, std::memory_order_relaxed);
    if (state.segments.size() == 1) return;
    retired_.push_back({std::move(owned->segment_), state.segments.size(), state.segments.leave()});
    // A rank that frees thousands before its neighbours do must not look at all of them each time.
    if (retired_.size() > retired_left_ + retired_left_ / 4) free_retired_segments();
}

void Scheduler::free_retired_segments() {
    std::erase_if(retired_, [this](const Retired& retired) {
        const auto& head = *reinterpret_cast<SegmentHead*>(retired.segment.get());
        if (head.leavers.load(std::memory_order_acquire) != retired.readers) return false;
        areas_.give_back(retired.areas);
        return true;
    });
    retired_left_ = retired_.size();
}

CollectiveMessages& Scheduler::messages(ContextId context) {
    return messages_.try_emplace(context, device_, context).first->second;
}

void Scheduler::keep_advancing(Communicator& communicator) {
    if (std::ranges::find(busy_, &communicator) == busy_.end()) busy_.push_back(&communicator);
    device_.activate(ServiceId::collective);
}

bool Scheduler::advance() {
    std::erase_if(busy_, [this](Communicator* communicator) {
        // With nothing pending, the schedule belongs to the program's thread again.
        if (!communicator->pending_.empty() && communicator->advance()) return false;
        if (communicator->closed_) dispose(communicator);
        return true;
    });
    return !busy_.empty();
}

bool Scheduler::serve(Peer& from, ByteView request, ByteSpan reply) {
    while (request.size() >= sizeof(PieceHead)) {
        PieceHead head{};
        std::memcpy(&head, request.data(), sizeof head);
        request = request.subspan(sizeof head);
        const Bytes padded = round_up(head.bytes, packet_alignment);
        if (padded > std::ssize(request)) return false;
        // Credit may come for a communicator that is gone.
        const bool wanted = head.bytes > 0 || head.disagreement.call != 0 || messages_.contains(head.context);
        if (wanted && !messages(head.context).arrived(from, head, request.first(head.bytes))) return false;
        request = request.subspan(padded);
    }
    return request.empty() && reply.empty();
}

}  // namespace sidewire
