#pragma once

#include <memory>
#include <unordered_map>

#include "collective/communicator.hpp"

namespace sidewire {

// What the communicators of one process share: their end of the channels, and progress for pending calls.
class Scheduler final : private Service {
public:
    struct Closer {
        Scheduler* scheduler;
        void operator()(Communicator* communicator) const { scheduler->close(communicator); }
    };
    // Dropping it never waits: pending calls go on, and the memory is freed when no rank needs it.
    using Handle = std::unique_ptr<Communicator, Closer>;

    explicit Scheduler(Device& device);
    ~Scheduler();

    Device& device() { return device_; }
    Handle make(std::shared_ptr<const Team> team, bool has_gpu);
    bool has_roomy_segments_left() const {
        return roomy_segments_.load(std::memory_order_relaxed) < most_roomy_segments;
    }

private:
    friend class Communicator;

    static constexpr int most_roomy_segments = 16;

    struct Retired {
        Arena::Block segment;
        int readers;
        std::vector<PostArea*> areas;
    };

    std::uint64_t new_context();
    void close(Communicator* communicator);

    // These need the device's lock.
    CollectiveMessages& messages(ContextId context);
    void keep_advancing(Communicator& communicator);
    void dispose(Communicator* communicator);
    void free_retired_segments();
    bool serve(Peer& from, ByteView request, ByteSpan reply) override;
    void answered(Peer& /*by*/, PacketNumber /*packet*/, bool /*accepted*/, ByteView /*reply*/) override {}
    void lost(Peer& /*peer*/) override {}
    bool advance() override;

    Device& device_;
    PostAreaPool areas_{device_.arena()};
    std::atomic<int> roomy_segments_{0};           // orders nothing
    std::atomic<std::uint64_t> contexts_made_{0};  // orders nothing
    // A stream may start before its communicator is open here.
    std::unordered_map<ContextId, CollectiveMessages> messages_;
    std::vector<Communicator*> busy_;  // those with pending calls
    std::vector<Retired> retired_;     // shared segments that neighbours may still read
    std::size_t retired_left_ = 0;     // by the last pass over them
};

}  // namespace sidewire
