#pragma once

#include <unordered_set>

#include "device/device.hpp"

namespace sidewire {

// Spreads the news of lost processes. A rank that has waited long for another asks it, about once a
// second, which processes it knows to be lost, and that rank then looks at its own links as well. So the
// news follows each chain of waits, and a job in which nobody waits sends nothing.
// Used with the device's lock held.
class Liveness final : public Service {
public:
    explicit Liveness(Device& device) : device_(device) {}

    void inquire(Peer& peer);
    // Whether this process or another has lost it. This process itself may be lost to others.
    bool reported_lost(ProcessId id) const { return known_.contains(id); }
    bool knows_of_losses() const { return !known_.empty(); }

    bool serve(Peer& from, ByteView request, ByteSpan reply) override;
    void answered(Peer& by, PacketNumber packet, bool accepted, ByteView reply) override;
    void lost(Peer& peer) override { note(peer.id); }
    bool advance() override;

private:
    // The latest losses, and zeros. One loss in a team is enough to end its waits.
    using News = std::array<ProcessId, 64>;

    void note(ProcessId id);

    Device& device_;
    std::unordered_set<ProcessId> known_;
    News news_{};
    std::unordered_map<const Peer*, PacketNumber> inquiries_;  // those that are unanswered
};

}  // namespace sidewire
