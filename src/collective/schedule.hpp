#pragma once

// The engine that runs one call at a time, for its blocking and nonblocking forms alike.
//
// An algorithm is a list of phases. A phase is a callback that adds the steps of one stage each time it is
// called, which is when all earlier steps are done. So its counts may come from what those steps brought,
// and a long vector needs no long schedule. Steps start in order, each at once if it can.

#include <memory>
#include <variant>

#include "collective/call.hpp"
#include "collective/messages.hpp"
#include "collective/node_map.hpp"
#include "collective/shared_segment.hpp"
#include "collective/tree.hpp"
#include "device/team.hpp"

namespace sidewire {

// Who takes part in a communicator's calls, and how this rank reaches them.
struct CommunicatorState {
    const Team* team = nullptr;
    NodeMap node_map;
    std::optional<NodeMap> scatter_node_map;  // if scatters are to ignore the nodes
    Tree tree;
    SharedSegments segments;                 // empty for a rank that is alone on its node
    CollectiveMessages* messages = nullptr;  // null if the shared segments reach everyone
    AllreduceAlgorithm allreduce = AllreduceAlgorithm::automatic;
    ScatterAlgorithm scatter = ScatterAlgorithm::automatic;
    bool may_attach = false;
};

// A part of some rank's post.
struct Excerpt {
    Cell* cell;
    SequenceNumber number;
    Bytes post_bytes;
    Bytes offset;
    Bytes bytes;
    ArenaView* arena;  // the writer's; null if the post lies in an exchange slot
};

class Schedule {
public:
    // True if it has further stages.
    using Phase = bool (*)(Schedule& schedule, Count stage);

    // What the phases of a call share.
    struct Work {
        Call call;
        Bytes bytes = 0;                     // of the vector, or of each block; equal on all ranks
        const std::byte* partial = nullptr;  // this rank's share of a reduction so far
        std::byte* result = nullptr;
        Buffer blocks{};        // at the root of a scatter: all of them,
        Buffer own_block{};     // and its own
        HostTraffic traffic{};  // as far as this rank has heard
        bool pulled = false;    // no slices need pass this rank
    };

    CommunicatorState state;
    Work work;

    void start(const Call& call, HostTraffic traffic = {});
    // Runs until a step has to wait, or for a few stages. True once the call is over.
    bool advance();
    // Whether any step has got further since the last time of asking.
    bool moved() { return std::exchange(moved_, false); }
    // Between nodes: the ranks that this stage may be waiting for, or that would hear of a loss first.
    const std::vector<int>& partners() const { return partners_; }
    // Why this rank's result is incomplete, although the call ran to its end and the next can follow.
    std::optional<Error> take_shortfall() { return std::exchange(shortfall_, std::nullopt); }
    void raise_shortfall() {
        if (shortfall_) [[unlikely]]
            throw Error(*std::exchange(shortfall_, std::nullopt));
    }

    // After a failure: whether all ranks have failed in this same call, so that the host can take the next.
    bool failed_on_all() const { return disagreement_.only_counts != 0; }

    // ---- For algorithms ----

    void then(Phase phase) { phases_[phase_count_++] = phase; }
    void fall_short(const Error& error) { shortfall_ = error; }
    // Lasts until the call ends, or until more is asked for.
    std::byte* scratch(Bytes bytes);

    void copy(Data to, Data from, Bytes bytes) { add(Copy{to, from, bytes}); }

    // On the node. A post is opened, filled piece by piece, and published.
    void open(SequenceNumber number, Bytes bytes) { add(Open{number, bytes}); }
    void fill(Bytes offset, Data from, Bytes bytes) { add(Fill{offset, from, bytes}); }
    void publish(SequenceNumber number, Bytes bytes) { add(Publish{number, bytes}); }
    void post(SequenceNumber number, Data from, Bytes bytes) {
        open(number, bytes);
        fill(0, from, bytes);
        publish(number, bytes);
    }
    void read(const Excerpt& excerpt, const Sink& sink) { add(Read{excerpt, sink}); }
    // Reduces this rank's bytes into the post itself.
    void amend(const Excerpt& excerpt, const std::byte* mine) { add(Amend{excerpt, mine}); }
    // An exchange slot that has no room for the bytes points to them, at `offset` in the open post.
    void serve(ExchangeSlot& slot, SequenceNumber swap, const std::byte* from, Bytes bytes, Bytes offset) {
        add(Serve{&slot, swap, from, bytes, offset});
    }
    Excerpt part_of_post(int from, SequenceNumber number, Bytes post_bytes, Bytes offset, Bytes bytes) const {
        return {&state.segments.cell(from, number), number, post_bytes, offset, bytes,
                state.segments.arena(from)};
    }
    Excerpt whole_post(int from, SequenceNumber number, Bytes bytes) const {
        return part_of_post(from, number, bytes, 0, bytes);
    }
    // Lets the others reuse the room of their posts with lower numbers.
    void release(SequenceNumber number) { add(Release{number}); }

    // Between any ranks. The sends and receives of a round overlap, and a barrier ends it.
    void send(int to, Data from, Bytes bytes) { add(Send{partner(to), from, bytes}); }
    void receive(int from, const Sink& sink, Bytes bytes) { add(Receive{partner(from), sink, bytes}); }
    void barrier() { add(Barrier{}); }

    // These set work.bytes to the size of another rank's call, from its next post or piece.
    void learn_size_on_node(int from) { add(LearnOnNode{from, state.segments.next_number()}); }
    void learn_size(int from) { add(Learn{partner(from)}); }

private:
    // clang-format off
    struct Copy { Data to; Data from; Bytes bytes; };
    struct Open { SequenceNumber number; Bytes bytes; };
    struct Fill { Bytes offset; Data from; Bytes bytes; };
    struct Publish { SequenceNumber number; Bytes bytes; };
    struct Read { Excerpt excerpt; Sink sink; };
    struct Amend { Excerpt excerpt; const std::byte* mine; };
    struct Serve { ExchangeSlot* slot; SequenceNumber swap; const std::byte* from; Bytes bytes; Bytes offset; };
    struct Release { SequenceNumber number; };
    struct Send { Peer* to; Data from; Bytes bytes; };
    struct Receive { Peer* from; Sink sink; Bytes bytes; };
    struct Barrier {};
    struct LearnOnNode { int from; SequenceNumber number; };
    struct Learn { Peer* from; };
    // clang-format on
    using Step = std::variant<Copy, Open, Fill, Publish, Read, Amend, Serve, Release, Send, Receive, Barrier,
                              LearnOnNode, Learn>;

    template <class Kind>
    void add(Kind step) {
        if (!steps_.empty() || !attempt(step)) steps_.emplace_back(step);
    }

    // Each is true when its step is done.
    bool attempt(const Copy& step) {
        step.to.copy_from(step.from, step.bytes);
        return true;
    }
    bool attempt(const Open& step) {
        return (post_ = state.segments.open(step.number, step.bytes)) != nullptr;
    }
    bool attempt(const Fill& step) {
        step.from.pack(post_ + step.offset, step.bytes);
        return true;
    }
    bool attempt(const Publish& step) {
        Cell& cell = state.segments.cell(state.segments.rank(), step.number);
        const bool is_long = step.bytes > Cell::inline_bytes;
        if (is_long) cell.place = state.segments.place_of(post_);
        cell.publish(step.number, label());
        if (is_long) state.segments.claim_ahead(step.bytes);
        return true;
    }
    bool attempt(const Serve& step) {
        Cell& cell = step.slot->cell;
        std::byte* room = step.bytes <= Cell::inline_bytes ? cell.content.data() : step.slot->data();
        if (step.bytes > Cell::inline_bytes && !state.segments.slots_have_data())
            cell.place = state.segments.place_of(room = post_ + step.offset);
        Data(step.from).pack(room, step.bytes);
        cell.publish(step.swap, label());
        return true;
    }
    bool attempt(const Release& step) {
        state.segments.release(step.number);
        return true;
    }
    bool attempt(const Read& step);
    bool attempt(const Amend& step);
    bool attempt(Send& step);
    bool attempt(const Receive& step);
    bool attempt(const Barrier& step);
    bool attempt(const LearnOnNode& step);
    bool attempt(const Learn& step);

    Peer* partner(int rank);
    void reset_partners();
    std::byte* find(const Excerpt& excerpt);
    CallLabel label() const { return {work.call.kind, work.bytes, work.traffic}; }
    void learn(CallLabel theirs);
    bool run_steps();
    bool run_stages();
    void finish();

    // In agreement.cpp.
    void compare_calls();
    bool is_leader_among_nodes() const { return state.segments.rank() == 0 && state.node_map.nodes() > 1; }
    Peer& leader_after(int round) const;
    [[noreturn]] void disagree(CallLabel theirs);
    [[noreturn]] void give_up(Disagreement found, const std::string& detail);

    std::array<Phase, 6> phases_{};
    int phase_count_ = 0;
    int phase_ = 0;
    Count stage_ = 0;
    std::vector<Step> steps_;
    std::size_t next_step_ = 0;
    std::vector<int> partners_;
    std::byte* post_ = nullptr;  // the one that is open
    SequenceNumber first_number_ = 0;
    std::uint64_t calls_ = 0;
    std::uint64_t stalled_call_ = 0;  // the last that the next leader was told of
    unsigned fruitless_advances_ = 0;
    Clock::time_point next_comparison_{};
    Disagreement disagreement_{};
    bool moved_ = false;
    std::optional<Error> shortfall_;
    std::unique_ptr<std::byte[]> scratch_;
    Bytes scratch_bytes_ = 0;
};

// Each lists the phases of its collective.
void plan_barrier(Schedule& schedule);
void plan_allreduce(Schedule& schedule);
void plan_scatter(Schedule& schedule);

}  // namespace sidewire
