// Any frames from a peer, through Connection to every service. The input is frames, each after its length
// in two bytes. Only two windows' memory may change, and no other may be read.

#include <sys/mman.h>

#include "datatype/wire_map.hpp"
#include "fuzz.hpp"
#include "onesided/path/engine.hpp"

using namespace sidewire;

namespace {

constexpr ProcessId sender{7};
constexpr Bytes window_bytes = 4096;
constexpr WindowId fixed_window{1U << 20};
constexpr WindowId dynamic_window{(1U << 20) + 1};

// Two windows' pages amid pages that fault, since the vector kernels are not instrumented. The address is
// the same in every run, as it is a displacement in the dynamic window, and so part of an input.
constexpr Bytes moat = Bytes{1} << 30;
constexpr Bytes fixed_address = 0x5000'0000'0000;
constexpr Bytes dynamic_address = fixed_address + 2 * window_bytes;

bool map_windows() {
    const auto at = [](Bytes address) { return reinterpret_cast<void*>(address); };
    return mmap(at(fixed_address - moat), 2 * moat, PROT_NONE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) != MAP_FAILED &&
           mprotect(at(fixed_address), window_bytes, PROT_READ | PROT_WRITE) == 0 &&
           mprotect(at(dynamic_address), window_bytes, PROT_READ | PROT_WRITE) == 0;
}

class Sink final : public Transport {
public:
    ByteView address() const override { return {}; }
    void send(Peer& /*to*/, FramePtr frame) override {
        require(frame->length <= frame->capacity);
        FrameHead head{};
        std::memcpy(&head, frame->data(), sizeof head);
        complained |= head.kind > FrameHead::Kind::reply;
    }
    bool poll() override { return false; }
    void probe(Peer& /*peer*/) override {}
    void check_links() override {}
    bool has_rdma(Peer& /*peer*/) override { return false; }
    Registration register_memory(ByteSpan memory) override {
        const auto begin = reinterpret_cast<Bytes>(memory.data());
        require((begin == fixed_address || begin == dynamic_address) && memory.size() == window_bytes);
        return {Input(8), nullptr};
    }
    void copy(Peer& /*peer*/, RemoteCopy /*copy*/) override { require(false); }
    bool arm() override { return false; }
    int descriptor() const override { return -1; }

    bool complained = false;
};

struct Target {
    Target() {
        device.outbox(device.directory().meet({sender, NodeId{1}}));
        require(expose(0, fixed_address, window_bytes) == fixed_window && expose(1, 0, 0) == dynamic_window);
        regions.emplace(exposures[1].control->regions, device.arena());
        regions->attach(dynamic_address, window_bytes);
    }

    WindowId expose(int index, Bytes base, Bytes size) {
        const Striping striping = size > 0 ? Striping::for_size(size) : Striping::for_addresses();
        const Signals signals{4, 1};
        controls[index].resize(Control::bytes_for(striping, signals) / cache_line + 1);
        auto* control = reinterpret_cast<Control*>(controls[index].data());
        exposures[index] = {reinterpret_cast<std::byte*>(base), size, size == 0, striping, signals, control};
        return engine.server().expose(exposures[index]);
    }

    struct alignas(cache_line) Line {
        std::array<std::byte, cache_line> bytes;
    };
    Transport::Listener* listener = nullptr;
    Device device{{},
                  {},
                  [this](Transport::Listener& own) {
                      listener = &own;
                      return std::make_unique<Sink>();
                  },
                  NodeId{0}};
    Engine engine{device};
    std::array<std::vector<Line>, 2> controls;
    std::array<Exposure, 2> exposures;
    std::optional<RegionWriter> regions;
};

template <class T>
ByteView bytes_of(const T& value) {
    return std::as_bytes(std::span(&value, 1));
}

// Makes a valid input, with a frame for each message.
struct Script {
    void frame(ServiceId service, ByteView body, Bytes reply_bytes) {
        const FrameHead head{
            sender,  frames++, 0, static_cast<std::uint32_t>(reply_bytes), FrameHead::Kind::request,
            service, 0,        0};
        append(input, bytes_of(static_cast<std::uint16_t>(sizeof head + body.size())));
        append(input, bytes_of(head));
        append(input, body);
    }
    void message(const wire::Message& message, ByteView rest = {}) {
        Input body;
        append(body, bytes_of(message));
        append(body, rest);
        body.resize(wire::request_bytes(message), std::byte{3});
        frame(ServiceId::onesided, body, wire::reply_bytes(message));
    }

    Input input;
    std::uint32_t frames = 0;
};

// Each access ends at the window's last byte, where the smallest change takes it outside.
Input accesses(const Layout& layout, WindowId window, Bytes end, Verb verb, Op op) {
    Script script;
    const ByteView map = wire_map(layout);
    auto definition = wire::control(wire::Kind::define_map, {}, static_cast<int>(map.size()), 1);
    definition.bytes = map.size();
    script.message(definition, map);
    const auto size = static_cast<std::uint32_t>(layout.size());
    script.message({wire::kind_of(verb), op, layout.element(), wire::shaped | wire::reported, window,
                    end - layout.true_upper(), size, 0},
                   bytes_of(wire::Shape{1, 1, 0}));
    script.message({wire::kind_of(verb), op, layout.element(), 0, window, end - size, size, 0});
    return script.input;
}

Input synchronisation() {
    Script script;
    for (const wire::Kind kind :
         {wire::Kind::lock, wire::Kind::contend, wire::Kind::recall, wire::Kind::unlock})
        script.message(wire::lock_message(kind, fixed_window, {LockMode::exclusive, false, 1}));
    script.message(
        {wire::Kind::compare_and_swap, Op::replace, Element::int64, 0, fixed_window, window_bytes - 8, 8, 0});
    for (const wire::Kind kind : {wire::Kind::gate, wire::Kind::signal, wire::Kind::post})
        script.message(wire::control(kind, fixed_window, 1));
    script.message(
        {wire::Kind::notices, Op::no_op, Element::byte, 0, fixed_window, 0, sizeof(wire::Notice), 1},
        bytes_of(wire::Notice{3, 2}));
    script.frame(ServiceId::failure_detector, Input(8), 512);
    const std::array ask_for_key{static_cast<Bytes>(dynamic_window) << 32, dynamic_address,
                                 dynamic_address + 8};
    script.frame(ServiceId::rdma, bytes_of(ask_for_key), 1024);
    return script.input;
}

// True if the target took every frame without complaint.
bool deliver(ByteView input) {
    static const bool mapped = map_windows();
    require(mapped);
    Target target;
    for (std::uint16_t length = 0; input.size() > sizeof length;) {
        std::memcpy(&length, input.data(), sizeof length);
        input = input.subspan(sizeof length);
        // A copy, so that the sanitizer sees a read past its end.
        const Input frame(input.begin(), input.begin() + std::min<std::size_t>(length, input.size()));
        input = input.subspan(frame.size());
        target.listener->arrived(frame);
        target.device.poll();
    }
    return !static_cast<Sink&>(target.device.network().transport()).complained;
}

}  // namespace

std::vector<Input> seed_inputs() {
    std::vector<Input> seeds{synchronisation()};
    for (const LayoutRef& layout : sample_layouts()) {
        seeds.push_back(accesses(*layout, fixed_window, window_bytes, Verb::put, Op::replace));
        seeds.push_back(accesses(*layout, fixed_window, window_bytes, Verb::get_accumulate, Op::sum));
        seeds.push_back(
            accesses(*layout, dynamic_window, dynamic_address + window_bytes, Verb::get, Op::no_op));
        seeds.push_back(
            accesses(*layout, dynamic_window, dynamic_address + window_bytes, Verb::accumulate, Op::max));
    }
    // Seeds that were refused would leave the fuzzer at the door. One byte further must be refused.
    for (const Input& seed : seeds) require(deliver(seed));
    for (const LayoutRef& layout : sample_layouts()) {
        for (const Bytes end : {window_bytes + 1, layout->size() - 1}) {
            require(!deliver(accesses(*layout, fixed_window, end, Verb::put, Op::replace)));
            require(
                !deliver(accesses(*layout, dynamic_window, dynamic_address + end, Verb::put, Op::replace)));
        }
    }
    return seeds;
}

void run_input(ByteView input) { deliver(input); }
