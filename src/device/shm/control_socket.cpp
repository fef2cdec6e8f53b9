#include "device/shm/control_socket.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include <cinttypes>
#include <cstdio>
#include <cstring>

namespace sidewire {
namespace {

sockaddr_un address_of(ProcessId process) {
    sockaddr_un address{AF_UNIX, {}};
    // The leading zero byte makes the name abstract.
    std::snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "sidewire-%016" PRIx64,
                  static_cast<std::uint64_t>(process));
    return address;
}

struct Envelope {
    explicit Envelope(ControlSocket::Note& note) : content{&note, sizeof note} {
        header.msg_iov = &content;
        header.msg_iovlen = 1;
        header.msg_control = control;
    }

    iovec content;
    msghdr header{};
    alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int)) + CMSG_SPACE(sizeof(ucred))]{};
};

}  // namespace

ControlSocket::ControlSocket(ProcessId self)
    : self_(self),
      socket_(checked(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), "open a Unix socket")) {
    const int on = 1;
    const sockaddr_un address = address_of(self);
    checked(setsockopt(socket_.get(), SOL_SOCKET, SO_PASSCRED, &on, sizeof on), "ask for credentials");
    checked(bind(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
            "bind a Unix socket");
}

ControlSocket::Outcome ControlSocket::send(ProcessId to, Kind kind, Place place, int file) {
    Note note{kind, self_, place};
    sockaddr_un address = address_of(to);
    Envelope envelope(note);
    envelope.header.msg_name = &address;
    envelope.header.msg_namelen = sizeof address;
    if (file >= 0) {
        envelope.header.msg_controllen = CMSG_SPACE(sizeof file);
        cmsghdr* rights = CMSG_FIRSTHDR(&envelope.header);
        rights->cmsg_len = CMSG_LEN(sizeof file);
        rights->cmsg_level = SOL_SOCKET;
        rights->cmsg_type = SCM_RIGHTS;
        std::memcpy(CMSG_DATA(rights), &file, sizeof file);
    }
    if (sendmsg(socket_.get(), &envelope.header, MSG_NOSIGNAL) >= 0) return Outcome::sent;
    const bool passing = errno == EAGAIN || errno == EINTR || errno == ETOOMANYREFS || errno == ENOBUFS;
    return passing ? Outcome::full : Outcome::gone;
}

std::optional<ControlSocket::Message> ControlSocket::receive() {
    for (;;) {
        Message message{};
        Envelope envelope(message.note);
        envelope.header.msg_controllen = sizeof envelope.control;
        const ssize_t length = recvmsg(socket_.get(), &envelope.header, MSG_CMSG_CLOEXEC);
        if (length < 0) return std::nullopt;

        ucred sender{0, static_cast<uid_t>(-1), 0};
        for (cmsghdr* part = CMSG_FIRSTHDR(&envelope.header); part != nullptr;
             part = CMSG_NXTHDR(&envelope.header, part)) {
            if (part->cmsg_type == SCM_CREDENTIALS) std::memcpy(&sender, CMSG_DATA(part), sizeof sender);
            if (part->cmsg_type != SCM_RIGHTS) continue;
            for (std::size_t at = 0; CMSG_LEN(at) < part->cmsg_len; at += sizeof(int)) {
                int file = -1;
                std::memcpy(&file, CMSG_DATA(part) + at, sizeof file);
                message.file = Descriptor(file);
            }
        }
        message.pid = sender.pid;
        if (length == sizeof message.note && sender.uid == getuid()) return message;
    }
}

}  // namespace sidewire
