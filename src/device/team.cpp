#include "device/team.hpp"

#include <algorithm>
#include <unordered_set>

#include "device/version.hpp"
#include "device/wait.hpp"

namespace sidewire {
namespace {

// Its size and its first field never change, so that any two builds can tell each other apart.
struct Card {
    std::uint64_t build;
    ProcessId id;
    NodeId node;
    std::uint8_t device_mode;
    std::uint8_t collectives;
    std::uint8_t unused[6];
};
static_assert(sizeof(Card) == 32);

void check_agreement(std::span<const Card> cards) {
    for (std::size_t rank = 1; rank < cards.size(); ++rank) {
        if (cards[rank].build != cards[0].build)
            fail(ErrorClass::other, "ranks 0 and ", rank, " run different builds of Sidewire");
        if (cards[rank].device_mode != cards[0].device_mode ||
            cards[rank].collectives != cards[0].collectives)
            fail(ErrorClass::other, "ranks 0 and ", rank,
                 " differ in SIDEWIRE_DEVICE or SIDEWIRE_COLLECTIVES");
    }
}

// Runs a step that may fail on some ranks only, and gathers its results, or fails on all.
template <class Step>
std::vector<Bytes> agree(Bootstrap& bootstrap, const char* what, Step step) {
    Bytes result = -1;
    std::string cause;
    try {
        result = step();
    } catch (const std::exception& error) {
        cause = text(": ", error.what());
    }
    std::vector<Bytes> results = bootstrap.allgather(result);
    const auto failed = std::find(results.begin(), results.end(), -1);
    if (failed != results.end())
        fail(ErrorClass::other, "rank ", failed - results.begin(), " cannot ", what, cause);
    return results;
}

void greet_neighbours(Device& device, const Team& team) {
    Device::Guard guard = device.lock();
    wait_until(device, guard, {&team, any_rank}, [&] {
        bool all = true;
        for (Peer* peer : team.peers())
            if (peer->node == device.self().node) all &= device.node().greet(*peer);
        return all;
    });
}

void exchange_addresses(Device& device, const Team& team, Bootstrap& bootstrap) {
    std::vector<std::byte> mine;
    const auto lengths = agree(bootstrap, "start UCX", [&] {
        const Device::Guard guard = device.lock();
        const ByteView address = device.network().transport().address();
        mine.assign(address.begin(), address.end());
        return std::ssize(mine);
    });
    mine.resize(*std::max_element(lengths.begin(), lengths.end()));
    std::vector<std::byte> all(mine.size() * team.size());
    bootstrap.allgather_bytes(mine, all);

    // No rank goes on, and sends, before all know where to reply.
    agree(bootstrap, "keep its peers' addresses", [&] {
        const Device::Guard guard = device.lock();
        for (int rank = 0; rank < team.size(); ++rank) {
            Peer& peer = team.peer(rank);
            const std::byte* address = all.data() + rank * mine.size();
            if (peer.remote && peer.address.empty()) peer.address.assign(address, address + lengths[rank]);
        }
        return Bytes{0};
    });
}

}  // namespace

Team::Team(const Device& device, std::vector<Peer*> peers, int rank) : peers_(std::move(peers)), rank_(rank) {
    std::unordered_set<NodeId> nodes;
    for (const Peer* member : peers_) {
        nodes.insert(member->node);
        has_remote_ |= member->remote;
    }
    on_one_node_ = nodes.size() == 1;
    shares_memory_ = nodes.size() < peers_.size() && device.settings().mode() != DeviceMode::ucx;
}

std::shared_ptr<const Team> Team::form(Device& device, Bootstrap& bootstrap) {
    const Settings& settings = device.settings();
    const auto cards = bootstrap.allgather(Card{build_id(),
                                                device.self().id,
                                                device.self().node,
                                                static_cast<std::uint8_t>(settings.mode()),
                                                static_cast<std::uint8_t>(settings.collectives),
                                                {}});
    check_agreement(cards);

    std::vector<Peer*> peers;
    peers.reserve(cards.size());
    bool has_strangers = false;
    for (const Device::Guard guard = device.lock(); const Card& card : cards) {
        const Peer& peer = *peers.emplace_back(&device.meet(card.id, card.node));
        has_strangers |= peer.remote && peer.address.empty();
    }
    auto team = std::make_shared<const Team>(device, std::move(peers), bootstrap.rank());

    const auto strangers = agree(bootstrap, "share memory with its node", [&] {
        greet_neighbours(device, *team);
        return Bytes{has_strangers ? 1 : 0};
    });
    if (std::count(strangers.begin(), strangers.end(), 1) > 0) exchange_addresses(device, *team, bootstrap);
    return team;
}

}  // namespace sidewire
