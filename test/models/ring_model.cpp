#include "model.hpp"
// The checked source comes after the instruments.
#include "device/shm/ring.hpp"

namespace sidewire {
struct Peer {};
}  // namespace sidewire

namespace checker {
namespace {

using namespace sidewire;

// Enough packets to reuse the cells and the data area. Requests and replies lie in the cell, or in the data
// area, and a request may be staged or not.
class RoundTrips : public Program, Receiver {
public:
    void run(int thread) override {
        if (thread == 0) send_all();
        if (thread == 1) serve_all();
    }

private:
    static constexpr int packets = Ring::cell_count + 8;

    static Bytes draw_size() { return std::array<Bytes, 5>{8, 8, 56, 64, 264}[choose(5)]; }
    static std::byte request_of(int packet) { return static_cast<std::byte>(packet + 1); }
    static std::byte reply_to(int packet) { return ~request_of(packet); }

    static void fill(ByteSpan bytes, std::byte value) {
        writes(bytes.data(), bytes.size());
        std::ranges::fill(bytes, value);
    }
    static void expect(ByteView bytes, Bytes size, std::byte value) {
        reads(bytes.data(), bytes.size());
        require(std::ssize(bytes) == size && std::ranges::count(bytes, value) == size);
    }

    void send_all() {
        for (int packet = 0; packet < packets; ++packet) {
            PacketHead& head = heads_[packet];
            head.request_bytes = draw_size();
            head.reply_bytes = draw_size();
            ByteSpan room;
            while ((room = sender_.open(head.request_bytes + head.reply_bytes)).empty())
                if (!sender_.collect(peer_, *this)) yield();
            fill(room.first(head.request_bytes), request_of(packet));
            sender_.send(head);
        }
        spin_until([&] { return sender_.collect(peer_, *this), !sender_.waiting(); });
        require(answered_ == packets);
    }

    void serve_all() {
        while (served_ < packets) {
            spin_until([&] { return receiver_.has_request(); });
            receiver_.serve_one(*this);
        }
    }

    bool serve(Peer& /*from*/, ServiceId /*service*/, ByteView request, ByteSpan reply) override {
        expect(request, heads_[served_].request_bytes, request_of(served_));
        fill(reply, reply_to(served_));
        return served_++ % 3 != 0;
    }
    void answered(Peer& /*by*/, bool accepted, ByteView reply) override {
        expect(reply, heads_[answered_].reply_bytes, reply_to(answered_));
        require(accepted == (answered_++ % 3 != 0));
    }
    void lost(Peer& /*peer*/, const std::string& /*why*/) override { require(false); }

    Arena arena_;
    Peer peer_;
    RingSender sender_{arena_, 2048};
    RingReceiver receiver_{arena_.get<Ring>(arena_.place_of(sender_.address())), peer_};
    std::array<PacketHead, packets> heads_{};
    int served_ = 0;
    int answered_ = 0;
};

}  // namespace

// The receiver acquires twice, in has_request and in serve_one, so either alone may be relaxed.
std::vector<Model> ring_models() {
    return {{"ring",
             make<RoundTrips>,
             500,
             {{"send", Access::store}, {"collect", Access::load}, {"serve_one", Access::store}}}};
}

}  // namespace checker
