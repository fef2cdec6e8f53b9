#include "device/team.hpp"

#include <unordered_set>

namespace sidewire {

Team::Team(Device& device, StridedRanges numbers, int rank)
    : peers_(numbers.size()), directory_(device.directory()), numbers_(std::move(numbers)), rank_(rank) {
    std::unordered_set<NodeId> nodes;
    for (int each = 0; each < size(); ++each) {
        const AddressTable::Entry member = process(each);
        nodes.insert(member.node);
        has_remote_ |= directory_.is_remote(member);
        if (member.node == device.self().node) neighbours_.push_back(each);
    }
    shares_memory_ = std::ssize(nodes) < size() && device.settings().mode() != DeviceMode::ucx;
}

Peer& Team::meet(int rank) const {
    Peer& peer = directory_.meet(process(rank));
    peers_[rank].store(&peer, std::memory_order_release);
    return peer;
}

}  // namespace sidewire
