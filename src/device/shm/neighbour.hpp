#pragma once

#include <sched.h>

#include <atomic>

#include "datatype/segment.hpp"
#include "device/channel/peer.hpp"
#include "device/memory/arena.hpp"

namespace sidewire {

// What a process shows its neighbours, at the start of its arena. The flags are hints that order no data.
struct ProcessFlags {
    ProcessId id;
    Bytes address;                // of this structure in its owner, to probe cross-memory attach with
    cpu_set_t cpus;               // where the owner may run
    std::atomic<bool> finalized;  // so its end is no fault
    std::atomic<bool> serves;     // it answers packets whatever its program is doing
    std::atomic<bool> asked_to_serve;
    // Set after any control message but a wake-up, so that a poll need not read the socket.
    alignas(cache_line) std::atomic<bool> control_pending;
    alignas(cache_line) std::atomic<bool> thread_asleep;  // cleared by whoever wakes it
    alignas(cache_line) std::atomic<bool> attentive;      // the owner will soon poll, without being woken
};
static_assert(sizeof(ProcessFlags) <= sizeof ArenaHeader::flags);

// A process on this node, whose arena is mapped here.
class Neighbour {
public:
    Neighbour(ArenaView& arena, pid_t pid)
        : arena_(arena), flags_(reinterpret_cast<ProcessFlags&>(arena.header().flags)), pid_(pid) {}

    ArenaView& arena() { return arena_; }
    ProcessFlags& flags() { return flags_; }

    // Whether it answers packets. If not, it is asked to from its next Device::serve_if_asked on.
    bool ask_to_serve() {
        if (flags_.serves.load(std::memory_order_relaxed)) return true;
        flags_.asked_to_serve.store(true, std::memory_order_relaxed);
        return false;
    }

    // Cross-memory attach: copies `bytes` packed bytes between a buffer here and one in the neighbour,
    // whose base is an address there. False where the system does not allow it.
    bool write(const Buffer& there, const Buffer& here, Bytes bytes) {
        return cross(true, here, there, 0, bytes);
    }
    bool read(const Buffer& here, const Buffer& there, Bytes bytes, Bytes start = 0) {
        return cross(false, here, there, start, start + bytes);
    }
    bool attachable();

private:
    enum class Attach : std::uint8_t { untried, works, refused };

    bool cross(bool outward, const Buffer& here, const Buffer& there, Bytes start, Bytes end);

    ArenaView& arena_;
    ProcessFlags& flags_;
    pid_t pid_;
    std::atomic<Attach> attach_{Attach::untried};  // orders nothing
};

}  // namespace sidewire
