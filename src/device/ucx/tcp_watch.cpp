#include "device/ucx/tcp_watch.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <fstream>
#include <utility>
#include <vector>

#include "base/error.hpp"

namespace sidewire {
namespace {

using namespace std::chrono_literals;

struct Socket {
    int descriptor;
    tcp_info info;
};

// An epoll descriptor's entry in /proc has a line "tfd: N ..." for each descriptor that it holds.
void find_sockets(int events, std::vector<Socket>& sockets) {
    std::ifstream listing(text("/proc/self/fdinfo/", events));
    for (std::string word; listing >> word;) {
        Socket socket{};
        if (word != "tfd:" || !(listing >> socket.descriptor)) continue;
        socklen_t length = sizeof socket.info;
        if (getsockopt(socket.descriptor, IPPROTO_TCP, TCP_INFO, &socket.info, &length) == 0)
            sockets.push_back(socket);
        else
            find_sockets(socket.descriptor, sockets);
    }
}

}  // namespace

// So that an idle connection has something to answer, too. The count leaves the verdict to check.
void TcpWatch::ask_for_keepalive(int socket) const {
    const auto set = [&](int level, int option, int value) {
        setsockopt(socket, level, option, &value, sizeof value);
    };
    int count = 0;
    socklen_t length = sizeof count;
    if (getsockopt(socket, IPPROTO_TCP, TCP_KEEPCNT, &count, &length) != 0 || count == INT8_MAX) return;
    const int interval = std::max<int>(limit_ / 8s, 1);
    set(IPPROTO_TCP, TCP_KEEPCNT, INT8_MAX);
    set(IPPROTO_TCP, TCP_KEEPINTVL, interval);
    set(IPPROTO_TCP, TCP_KEEPIDLE, interval);
    set(SOL_SOCKET, SO_KEEPALIVE, 1);
}

void TcpWatch::check() {
    const Time now = std::chrono::steady_clock::now();
    if (now - last_check_ < 500ms) return;
    last_check_ = now;

    std::vector<Socket> sockets;
    find_sockets(events_, sockets);
    const auto earlier = std::exchange(unanswered_since_, {});
    for (const auto& [socket, info] : sockets) {
        if (info.tcpi_state != TCP_ESTABLISHED && info.tcpi_state != TCP_SYN_SENT) continue;
        ask_for_keepalive(socket);
        if (info.tcpi_retransmits == 0 && info.tcpi_probes == 0) continue;
        const Time last_answer = now - std::chrono::milliseconds(info.tcpi_last_ack_recv);
        const auto noted = earlier.find(socket);
        const Time since = noted != earlier.end() && noted->second > last_answer ? noted->second : now;
        if (now - since >= limit_)
            shutdown(socket, SHUT_RDWR);
        else
            unanswered_since_[socket] = since;
    }
}

}  // namespace sidewire
