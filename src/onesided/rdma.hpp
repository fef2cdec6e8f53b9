#pragma once

// Long contiguous puts and gets by the network's own RDMA. An origin asks a target for a window's key on
// first use, and only then is the memory registered. In a dynamic window each access takes a lease on
// its region instead, which the target checks and which a detach waits for.

#include <map>

#include "onesided/protocol/server.hpp"
#include "onesided/protocol/stream.hpp"

namespace sidewire {

// What a route keeps from its first use of RDMA. Copies in flight share it, as a failed one may end late.
struct RdmaRoute {
    bool asked = false;
    std::vector<std::byte> key;  // empty if the target refused
    Bytes base = 0;
    int unfinished = 0;
    bool failed = false;
};

// Used with the device's lock held; whatever takes the guard may let go of it to wait.
class Rdma final : public Service {
public:
    static constexpr Bytes shortest_run = Bytes{64} << 10;

    Rdma(Device& device, Server& server) : device_(device), server_(server) {}

    // The origin's half.

    bool suits(const Route& route, const Operation& operation) {
        return operation.moved() >= shortest_run && wanted(route, operation);
    }
    // The epoch's lock must be held at the target. False if the operation is left to messages.
    bool start(Device::Guard& guard, Route& route, const Operation& operation, bool wants_request,
               Request*& request);
    // Until finish has seen the last copy end, and has noted any failure.
    static bool in_flight(const Route& route) {
        return route.rdma && (route.rdma->unfinished > 0 || route.rdma->failed);
    }
    // Comes before any message that tells of the operations so far: none is ordered with a copy.
    void finish(Device::Guard& guard, Route& route) {
        if (route.rdma) [[unlikely]]
            await_copies(guard, route);
    }

    // The target's half.

    void withdraw(WindowId window);
    // For a region that has just been detached: waits until no origin can reach it.
    void retire(Device::Guard& guard, const Vigil& vigil, WindowId window, Bytes begin);

    bool serve(Peer& from, ByteView request, ByteSpan reply) override;
    void answered(Peer& by, PacketNumber packet, bool accepted, ByteView reply) override;
    void lost(Peer& /*peer*/) override {}
    bool advance() override;

private:
    // A request is one Ask. The reply to one for a key is a Grant.
    struct Ask {
        enum class Kind : std::uint32_t { key, release } kind;
        WindowId window;
        Range range;  // of the access; for a release, `begin` is the Grant's
    };
    struct Grant {
        Bytes base;  // the address of displacement 0
        Bytes begin;
        std::uint64_t key_bytes;  // 0 for a refusal
        std::array<std::byte, 1000> key;
    };
    struct Awaited {
        Peer* peer;
        PacketNumber packet;
        std::optional<Grant> grant;
    };
    struct Enrolled {
        Range addresses;
        Registration registration;
        std::vector<const Peer*> leases;
    };
    struct Release {
        Peer* peer;
        Ask ask;
    };

    bool wanted(const Route& route, const Operation& operation);
    Grant ask_for_key(Device::Guard& guard, Route& route, Range range);
    void await_copies(Device::Guard& guard, Route& route);
    bool try_release(const Release& release);
    Grant grant(const Peer& origin, const Ask& ask);
    void end_lease(const Peer& origin, const Ask& ask);

    Device& device_;
    Server& server_;
    std::vector<std::shared_ptr<Awaited>> awaited_;
    std::vector<Release> releases_;                            // not yet sent
    std::map<std::pair<WindowId, Bytes>, Enrolled> enrolled_;  // by window and first address
};

}  // namespace sidewire
