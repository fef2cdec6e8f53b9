#include "collective/schedule.hpp"

#include "base/prefetch.hpp"

namespace sidewire {
namespace {

// Few enough that one-sided requests are served in between, and that a nonblocking call returns soon.
constexpr int stages_at_a_time = 8;
// Any more is left to malloc to keep, once for all communicators.
constexpr Bytes most_scratch_kept = Bytes{4} << 10;

}  // namespace

void Schedule::start(const Call& call, HostTraffic traffic) {
    work.call = call;
    work.traffic = traffic;
    ++calls_;
    fruitless_advances_ = 0;
    next_comparison_ = {};
    phase_count_ = phase_ = 0;
    first_number_ = state.segments.next_number();
    switch (call.kind) {
        case Collective::barrier: return plan_barrier(*this);
        case Collective::allreduce: return plan_allreduce(*this);
        case Collective::scatter: return plan_scatter(*this);
    }
}

bool Schedule::advance() {
    const bool over = run_stages();
    if (state.messages != nullptr) {
        state.messages->flush();
        if (const auto theirs = state.messages->mismatch()) disagree(*theirs);
    }
    if (over)
        finish();
    else if (++fruitless_advances_ % 256 == 0) [[unlikely]]
        compare_calls();
    return over;
}

bool Schedule::run_stages() {
    for (int stages = 0; run_steps(); ++stages) {
        if (phase_ == phase_count_) return true;
        if (stages == stages_at_a_time) break;
        moved_ = true;
        if (state.messages != nullptr) reset_partners();
        if (phases_[phase_](*this, stage_++)) continue;
        ++phase_;
        stage_ = 0;
    }
    return false;
}

// Whatever a rank reads on its node comes from other nodes through the leader, or through a scatter's root.
void Schedule::reset_partners() {
    const NodeMap& node_map = state.node_map;
    partners_.assign({node_map.neighbours().front()});
    if (node_map.node_of(work.call.root) == node_map.node_of(node_map.rank()))
        partners_.push_back(work.call.root);
}

Peer* Schedule::partner(int rank) {
    if (partners_.back() != rank) partners_.push_back(rank);
    return &state.team->peer(rank);
}

bool Schedule::run_steps() {
    for (; next_step_ < steps_.size(); ++next_step_) {
        if (!std::visit([this](auto& step) { return attempt(step); }, steps_[next_step_])) return false;
        moved_ = true;
    }
    steps_.clear();
    next_step_ = 0;
    return true;
}

void Schedule::finish() {
    // These depend on every rank, so all have begun this call, and are done with the ones before.
    if (work.call.kind != Collective::scatter) state.segments.all_released(first_number_);
    state.segments.end_call();
    if (scratch_bytes_ <= most_scratch_kept) return;
    scratch_.reset();
    scratch_bytes_ = 0;
}

std::byte* Schedule::scratch(Bytes bytes) {
    if (bytes > scratch_bytes_) {
        scratch_ = std::make_unique_for_overwrite<std::byte[]>(bytes);
        scratch_bytes_ = bytes;
    }
    return scratch_.get();
}

std::byte* Schedule::find(const Excerpt& excerpt) {
    Cell& cell = *excerpt.cell;
    if (!cell.holds(excerpt.number)) return nullptr;
    if (!cell.label.matches(label())) disagree(cell.label);
    work.traffic.merge(cell.label.traffic());
    std::byte* theirs = excerpt.post_bytes <= Cell::inline_bytes ? cell.content.data()
                        : excerpt.arena != nullptr               ? &excerpt.arena->get<std::byte>(cell.place)
                                                   : reinterpret_cast<ExchangeSlot&>(cell).data();
    theirs += excerpt.offset;
    prefetch(theirs, excerpt.bytes);
    return theirs;
}

bool Schedule::attempt(const Read& step) {
    const std::byte* theirs = find(step.excerpt);
    if (theirs != nullptr) step.sink.take(work.call.reduction, theirs, 0, step.excerpt.bytes);
    return theirs != nullptr;
}

bool Schedule::attempt(const Amend& step) {
    std::byte* theirs = find(step.excerpt);
    if (theirs != nullptr) work.call.reduction.combine(theirs, theirs, step.mine, step.excerpt.bytes);
    return theirs != nullptr;
}

bool Schedule::attempt(Send& step) {
    const Bytes sent =
        state.messages->send(*step.to, step.from, step.bytes, work.call.reduction.grain(), label());
    step.from = step.from + sent;
    step.bytes -= sent;
    moved_ |= sent > 0;
    return step.bytes == 0;
}

bool Schedule::attempt(const Receive& step) {
    return state.messages->expect(
        *step.from, {step.sink, work.call.reduction, step.bytes, label(), &work.traffic, float_modes()});
}

bool Schedule::attempt(const Barrier& /*step*/) { return state.messages->flush(); }

void Schedule::learn(CallLabel theirs) {
    if (theirs.kind() != work.call.kind) disagree(theirs);
    work.bytes = theirs.bytes();
}

bool Schedule::attempt(const LearnOnNode& step) {
    const Cell& cell = state.segments.cell(step.from, step.number);
    if (!cell.holds(step.number)) return false;
    learn(cell.label);
    return true;
}

bool Schedule::attempt(const Learn& step) {
    const auto theirs = state.messages->announced(*step.from);
    if (theirs) learn(*theirs);
    return theirs.has_value();
}

}  // namespace sidewire
