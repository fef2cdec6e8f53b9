#pragma once

#include <unordered_map>
#include <vector>

#include "device/channel/peer.hpp"
#include "onesided/protocol/wire.hpp"
#include "onesided/target/control.hpp"

namespace sidewire {

// Takes a window's messages that concern locks. Called with the device's lock held.
class LockHandler {
public:
    virtual bool serve(Peer& from, const wire::Message& message) = 0;
    // True while there is more to do.
    virtual bool advance() = 0;

protected:
    ~LockHandler() = default;
};

// A window as its target sees it: all that serving a message needs. The device's lock guards the lists.
struct Exposure {
    std::byte* base = nullptr;
    Bytes size = 0;
    bool dynamic = false;
    Striping striping{};

    Signals signals{};
    Control* control = nullptr;
    LockHandler* locks = nullptr;                    // if the window spans nodes
    std::unordered_map<int, std::uint32_t> posts{};  // how often each remote rank has called MPI_Win_post
    // Those that have come this far, for even and odd barriers: a rank may be one ahead of another.
    std::array<std::vector<wire::Notice>, 2> notices{};

    // The base of a dynamic window is null, and its offsets are addresses.
    std::byte* address(Bytes offset) const {
        return reinterpret_cast<std::byte*>(reinterpret_cast<Bytes>(base) + offset);
    }
};

}  // namespace sidewire
