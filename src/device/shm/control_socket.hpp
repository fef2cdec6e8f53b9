#pragma once

#include <sys/types.h>

#include <optional>

#include "base/descriptor.hpp"
#include "device/channel/peer.hpp"
#include "device/memory/arena_view.hpp"

namespace sidewire {

// The rare messages between the processes of a node, as datagrams on an abstract socket: it leaves no
// file behind, and passes descriptors even between non-dumpable processes. Unread ones count against their
// sender, so none is sent that its receiver has no cause to read.
class ControlSocket {
public:
    enum class Kind : std::uint64_t {
        arena,  // with the sender's memfd
        ring,   // the sender has made a ring to the receiver, at `place`
        wake,
        disconnect,  // the sender has given up on the receiver, and will not answer it
    };
    struct Note {
        Kind kind;
        ProcessId from;
        Place place;
    };
    struct Message {
        Note note;
        Descriptor file;
        pid_t pid;  // as this process's namespace knows the sender, or 0
    };
    enum class Outcome { sent, full, gone };

    explicit ControlSocket(ProcessId self);

    Outcome send(ProcessId to, Kind kind, Place place = nowhere, int file = -1);
    // Messages from other users are dropped.
    std::optional<Message> receive();
    int descriptor() const { return socket_.get(); }

private:
    ProcessId self_;
    Descriptor socket_;
};

}  // namespace sidewire
