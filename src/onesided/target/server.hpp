#pragma once

#include <unordered_map>

#include "base/fifo.hpp"
#include "device/device.hpp"
#include "onesided/target/exposure.hpp"

namespace sidewire {

// The target's half of the protocol. It trusts nothing in a message. Used with the device's lock held.
class Server {
public:
    explicit Server(Device& device) : device_(device) {}

    WindowId expose(Exposure& exposure);
    void withdraw(WindowId id);
    Exposure* find(WindowId id) const;

    // Until the gate is opened, a packet that starts with a gate for that fence is not admitted.
    void close_gate(wire::Fence fence) { gate_ = fence; }
    void open_gate() { gate_.reset(); }
    bool admits(ByteView request) const;
    // False for a malformed packet, of which the messages before the fault have been applied.
    bool serve(Peer& from, ByteView request, ByteSpan reply);

private:
    // What is kept for each origin.
    struct Source {
        std::unordered_map<std::uint64_t, LayoutRef> maps;
        std::vector<std::byte> partial_map;
    };
    struct Slot {
        WindowId id;
        Exposure* exposure;
    };
    // The last buffer that was found attached across several regions: the pieces of a long access would each
    // check all of it.
    struct Checked {
        WindowId window;
        std::uint64_t version;
        Bytes offset;
        std::uint64_t layout;
        Count count;
        bool operator==(const Checked&) const = default;
    };
    struct Call;

    Source& source(const Peer& peer);
    bool dispatch(Call& call);
    bool access_dense(Call& call, Exposure& exposure);
    bool access_shaped(Call& call, Exposure& exposure);
    bool access_listed(Call& call, Exposure& exposure);
    bool is_exposed(Call& call, const Exposure& exposure, const Buffer& target, Range range);
    bool define_map(Call& call);
    static bool take_notices(const Call& call, Exposure& exposure);

    Device& device_;
    std::vector<Slot> slots_;
    Fifo<std::uint32_t> free_slots_;
    std::vector<std::unique_ptr<Source>> sources_;  // by Peer::index
    std::optional<wire::Fence> gate_;
    Checked checked_{};
};

}  // namespace sidewire
