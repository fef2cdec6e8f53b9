#include "device/shm/ring.hpp"

#include <gtest/gtest.h>

#include <deque>
#include <random>

#include "device/channel/peer.hpp"

namespace sidewire {
namespace {

std::byte pattern(int packet, std::size_t at) {
    return static_cast<std::byte>(packet * 31 + at * 7 + at / 256);
}

// Checks each request, and answers with a pattern that the other end checks in turn.
struct Ends final : Receiver {
    bool serve(Peer& /*from*/, ServiceId /*service*/, ByteView request, ByteSpan reply) override {
        EXPECT_EQ(std::ssize(request), heads.at(served - answers).request_bytes);
        for (std::size_t at = 0; at < reply.size(); ++at) reply[at] = pattern(-served, at);
        for (std::size_t at = 0; at < request.size(); ++at)
            wrong += request[at] != pattern(served, at) ? 1 : 0;
        return served++ % 5 != 0;
    }
    void answered(Peer& /*by*/, bool accepted, ByteView reply) override {
        EXPECT_EQ(std::ssize(reply), heads.front().reply_bytes);
        EXPECT_EQ(accepted, answers % 5 != 0);
        for (std::size_t at = 0; at < reply.size(); ++at) wrong += reply[at] != pattern(-answers, at) ? 1 : 0;
        heads.pop_front();
        ++answers;
    }
    void lost(Peer& /*peer*/, const std::string& why) override { FAIL() << why; }

    std::deque<PacketHead> heads;
    int served = 0;
    int answers = 0;
    int wrong = 0;
};

class RingTest : public testing::TestWithParam<Bytes> {};

TEST_P(RingTest, PacketsOfAnySizeCrossInOrderWhileBothEndsLag) {
    Arena arena;
    Peer peer;
    Ends ends;
    RingSender sender(arena, GetParam());
    RingReceiver receiver(arena.view().get<Ring>(arena.place_of(sender.address())), peer);
    std::mt19937 random(2);
    const auto some_bytes = [&](Bytes most) { return random() % ((most >> random() % 10) + 1) / 8 * 8; };

    for (int sent = 0; sent < 20000;) {
        const Bytes request = some_bytes(sender.limits().packet);
        const PacketHead head{ServiceId::onesided, request,
                              static_cast<Bytes>(some_bytes(sender.limits().packet - request)), true};
        const ByteSpan room = sender.open(head.request_bytes + head.reply_bytes);
        ASSERT_TRUE(!room.empty() || sender.waiting()) << "an idle ring must take the largest packet";
        if (!room.empty()) {
            ASSERT_GE(std::ssize(room), head.request_bytes + head.reply_bytes);
            for (Bytes at = 0; at < request; ++at) room[at] = pattern(sent, at);
            ends.heads.push_back(head);
            sender.send(head);
            ++sent;
        }
        for (auto n = random() % 50 == 0 ? random() % 100 : 0; n > 0 && receiver.has_request(); --n)
            receiver.serve_one(ends);
        if (random() % 20 == 0) sender.collect(peer, ends);
    }
    while (receiver.has_request()) receiver.serve_one(ends);
    sender.collect(peer, ends);
    EXPECT_EQ(ends.answers, 20000);
    EXPECT_EQ(ends.wrong, 0);
}

INSTANTIATE_TEST_SUITE_P(Sizes, RingTest, testing::Values(16 << 10, 256 << 10));

}  // namespace
}  // namespace sidewire
