// One Connection, against frames that are made by hand.

#include "device/network/connection.hpp"

#include <gtest/gtest.h>

#include <cstring>

#include "network/fabric.hpp"

namespace sidewire::simulated {
namespace {

class ConnectionTest : public testing::Test, private Receiver {
protected:
    using Kind = FrameHead::Kind;
    static constexpr ProcessId self{1};

    ConnectionTest() {
        peer.id = ProcessId{2};
        peer.remote = true;
        peer.address = address;
        link = network.connect(peer);
    }

    // The body is one byte, repeated.
    void arrive(const FrameHead& head, int byte = 0, std::size_t length = 8) {
        std::vector<std::byte> frame(sizeof head + length, static_cast<std::byte>(byte));
        std::memcpy(frame.data(), &head, sizeof head);
        listener->arrived(frame);
    }
    FrameHead head(Kind kind, std::uint32_t sequence, std::uint32_t served = 0) const {
        return {peer.id, sequence, served, 0, kind, ServiceId::onesided, 0, 0};
    }
    bool send(Bytes request, Bytes reply) {
        if (link->open(request + reply).empty()) return false;
        link->send({ServiceId::onesided, request, reply, false});
        return true;
    }

    std::array<std::byte, 1> address{};
    Peer peer;
    std::vector<int> served;
    int held_back = -1;
    int answers = 0;
    std::string loss;
    Fabric fabric{1, 1};
    Settings settings;
    Transport::Listener* listener = nullptr;
    Network network{
        self, settings, *this, [this](ProcessId id) { return id == peer.id ? &peer : nullptr; },
        [this](Transport::Listener& own) { return fabric.plug_in(*(listener = &own), self, [] {}); }};
    std::unique_ptr<Link> link;

private:
    bool admits(ServiceId /*service*/, ByteView request) const override {
        return request.empty() || static_cast<int>(request[0]) != held_back;
    }
    bool serve(Peer& /*from*/, ServiceId /*service*/, ByteView request, ByteSpan /*reply*/) override {
        if (request.empty()) throw std::bad_alloc();
        served.push_back(static_cast<int>(request[0]));
        return true;
    }
    void answered(Peer& /*by*/, bool /*accepted*/, ByteView /*reply*/) override { ++answers; }
    void lost(Peer& /*peer*/, const std::string& why) override {
        loss = why;
        peer.lost = true;
    }
};

TEST_F(ConnectionTest, ServesFramesInTheOrderSent) {
    for (const int sequence : {2, 3, 0, 4, 1}) arrive(head(Kind::request, sequence), sequence);
    EXPECT_EQ(served, (std::vector{0, 1, 2, 3, 4}));
}

TEST_F(ConnectionTest, AFrameThatIsNotAdmittedWaitsWithAllBehindIt) {
    held_back = 2;
    for (const int sequence : {0, 3, 2, 1, 4}) arrive(head(Kind::request, sequence), sequence);
    EXPECT_EQ(served, (std::vector{0, 1}));
    held_back = -1;
    network.resume();
    EXPECT_EQ(served, (std::vector{0, 1, 2, 3, 4}));
}

TEST_F(ConnectionTest, IgnoresTruncatedAndForeignFrames) {
    FrameHead foreign = head(Kind::request, 0);
    foreign.from = ProcessId{3};
    arrive(foreign);
    const FrameHead own = head(Kind::request, 0);
    listener->arrived(std::as_bytes(std::span(&own, 1)).first(sizeof own - 1));
    EXPECT_TRUE(served.empty());
    EXPECT_EQ(loss, "");
}

TEST_F(ConnectionTest, CreditBoundsWhatIsInFlightAndReturnsWithAnswers) {
    std::uint32_t packets = 0;
    while (send(64 << 10, 0)) ASSERT_LT(++packets, 100);
    arrive(head(Kind::reply, 0, packets), 0, 0);
    EXPECT_EQ(answers, packets);
    EXPECT_TRUE(send(64 << 10, 0));
}

TEST_F(ConnectionTest, AReplyOfTheWrongLengthLosesThePeerAndTellsIt) {
    send(8, 16);
    arrive(head(Kind::reply, 0, 1), 0, 24);
    EXPECT_EQ(answers, 0);
    EXPECT_EQ(loss, "it sent a malformed frame");
    EXPECT_EQ(fabric.frames_from[self], 2);
    EXPECT_FALSE(send(8, 0));
}

TEST_F(ConnectionTest, AnAnswerToNothingLosesThePeer) {
    arrive(head(Kind::reply, 0, 1), 0, 0);
    EXPECT_EQ(loss, "it sent a malformed frame");
}

TEST_F(ConnectionTest, EarlyFramesAreHeldOnlyUpToALimit) {
    for (std::uint32_t sequence = 1; sequence < 100; ++sequence)
        arrive(head(Kind::request, sequence), 0, 256 << 10);
    EXPECT_EQ(loss, "it sent a malformed frame");
}

TEST_F(ConnectionTest, AnExceptionInServingStopsHere) {
    arrive(head(Kind::request, 0), 0, 0);
    EXPECT_EQ(loss, "a frame of its could not be served: std::bad_alloc");
}

TEST_F(ConnectionTest, AProtestLosesThePeerWhateverItsPlace) {
    arrive(head(Kind::protest, 9), 0, 0);
    EXPECT_EQ(loss, "it could not take a frame of ours");
}

}  // namespace
}  // namespace sidewire::simulated
