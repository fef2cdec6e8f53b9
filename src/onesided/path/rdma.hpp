#pragma once

// Long contiguous puts and gets by the network's own RDMA. An origin asks a target for a window's key on
// first use, and only then is the memory registered. In a dynamic window each access takes a lease on
// its region instead, which the target checks and which a detach waits for.

#include <map>

#include "onesided/path/stream.hpp"
#include "onesided/target/server.hpp"

namespace sidewire {

// What a state keeps from its first use of RDMA. Copies in flight share it, as a failed one may end late.
struct RdmaState {
    bool asked = false;
    std::vector<std::byte> key;  // empty if the target refused
    Bytes base = 0;
    int unfinished = 0;
    bool failed = false;
};

// Used with the device's lock held.
class Rdma final : public Service {
    struct Awaited;

public:
    // What one transfer keeps between tries.
    using KeyRequest = std::shared_ptr<Awaited>;

    Rdma(Device& device, Server& server) : device_(device), server_(server) {}

    // The origin's half.
    bool is_allowed(const TargetState& state);
    Result issue(TargetState& state, const Transfer& transfer, KeyRequest& key);
    // Until try_finish has seen the last copy end, and has noted any failure.
    static bool in_flight(const TargetState& state) {
        return state.rdma && (state.rdma->unfinished > 0 || state.rdma->failed);
    }
    static bool try_finish(TargetState& state);

    // The target's half.

    void withdraw(WindowId window);
    // For a region that has just been detached: true once no origin can reach it.
    bool try_retire(WindowId window, Bytes begin);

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
    struct Registered {
        Range addresses;
        Registration registration;
        std::vector<const Peer*> leases;
    };
    struct Release {
        Peer* peer;
        Ask ask;
    };

    KeyRequest ask_for_key(TargetState& state, Range range);
    bool try_release(const Release& release);
    Grant grant(const Peer& origin, const Ask& ask);
    void end_lease(const Peer& origin, const Ask& ask);

    Device& device_;
    Server& server_;
    std::vector<std::shared_ptr<Awaited>> awaited_;
    std::vector<Release> releases_;                                // not yet sent
    std::map<std::pair<WindowId, Bytes>, Registered> registered_;  // by window and first address
};

}  // namespace sidewire
