#pragma once

#include <chrono>
#include <unordered_map>

namespace sidewire {

// Finds cut links among the TCP connections that an epoll descriptor waits for, at any depth.
//
// Left alone, Linux retransmits for a quarter of an hour, and its own limit, TCP_USER_TIMEOUT, also ends
// the connection to a process that has merely stopped reading. The kernel of such a process still answers
// probes, so only a connection that has had no answer at all is shut down. Its owner then sees it fail.
class TcpWatch {
public:
    TcpWatch(int events, std::chrono::milliseconds limit) : events_(events), limit_(limit) {}

    // For calling about once a second.
    void check();

private:
    using Time = std::chrono::steady_clock::time_point;

    void ask_for_keepalive(int socket) const;

    int events_;
    std::chrono::milliseconds limit_;
    Time last_check_{};
    std::unordered_map<int, Time> unanswered_since_;  // by socket
};

}  // namespace sidewire
