#include "onesided/access.hpp"

#include "onesided/path/cma.hpp"
#include "onesided/path/direct.hpp"
#include "onesided/protocol/checks.hpp"

namespace sidewire {
namespace {

[[gnu::always_inline]] inline void count_transfer(Counter path, const Transfer& transfer) {
    if (counting()) [[unlikely]]
        Access::count_operation(path, transfer.operation.moved(), *transfer.operation.target.layout);
}

// Hands a request that nobody will wait for to the device, which frees it with its last part.
template <class Step>
void with_request(Device& device, Transfer& transfer, bool wanted, Step step) try {
    if (wanted) transfer.request = new Request;
    step();
} catch (...) {
    if (transfer.request != nullptr) device.finished().add_part(transfer.request);
    throw;
}

}  // namespace

void Access::count_operation(Counter path, Bytes bytes, const Layout& layout) {
    count(path);
    count(static_cast<Counter>(static_cast<int>(path) + 1), bytes);
    count(bytes <= 64          ? Counter::operations_up_to_64
          : bytes <= 4 << 10   ? Counter::operations_up_to_4k
          : bytes <= 256 << 10 ? Counter::operations_up_to_256k
                               : Counter::operations_larger);
    count(layout.dense()                ? Counter::contiguous_operations
          : layout.form().body_is_run() ? Counter::strided_operations
                                        : Counter::irregular_operations);
}

// Sets the target's base to its offset. What a dynamic window has attached is left to the caller to check.
[[gnu::always_inline]] inline Range Access::locate(int rank, Bytes disp, Buffer& target, const char* what) {
    const Target& to = targets_[rank];
    Bytes offset = 0;
    Range range{};
    if (__builtin_mul_overflow(disp, targets_.unit_of(rank), &offset) || !reach(target, offset, range))
        [[unlikely]]
        fail(ErrorClass::rma_range, "the range at displacement ", disp, " of rank ", rank,
             " overflows 64 bits");
    if (!targets_.exposure.dynamic && (range.begin < 0 || range.end > to.size)) [[unlikely]]
        fail(ErrorClass::rma_range, "a ", what, " of bytes [", range.begin, ", ", range.end,
             ") is outside the ", to.size, " bytes that rank ", rank, " exposes");
    target.base = reinterpret_cast<std::byte*>(offset);
    return range;
}

void Access::check_range(int rank, Bytes disp, Buffer buffer) {
    const Range range = locate(rank, disp, buffer, "piece");
    if (targets_.exposure.dynamic && targets_[rank].control != nullptr &&
        !targets_.regions_of(rank).covers(buffer, range))
        throw not_attached(rank, range);
}

[[gnu::always_inline]] inline Access::Location Access::find_attached(int rank, const Buffer& target,
                                                                     Range range) {
    const RegionReader regions = targets_.regions_of(rank);
    const auto region = regions.find(range.begin);
    const bool in_one = region && range.end <= region->end;
    if (!in_one && !regions.covers(target, range)) throw not_attached(rank, range);
    if (targets_[rank].control == targets_.exposure.control) return {Reach::own};
    if (!in_one || region->place == nowhere) return {Reach::neighbour, 0, !in_one};
    return {Reach::mapped,
            reinterpret_cast<Bytes>(&targets_.arena_of(rank).get<std::byte>(region->place)) - region->begin};
}

[[gnu::always_inline]] inline Access::Location Access::find(int rank, const Buffer& target, Range range) {
    const Target& to = targets_[rank];
    if (to.direct)
        return {rank == targets_.team().rank() ? Reach::own : Reach::mapped,
                reinterpret_cast<Bytes>(to.memory)};
    // Where a rank that is reached through the network has its memory mapped too, the window is a shared one.
    if (to.control == nullptr || to.memory != nullptr) return {Reach::remote};
    return targets_.exposure.dynamic ? find_attached(rank, target, range) : Location{Reach::neighbour};
}

[[gnu::always_inline]] inline void Access::directly(Location location, Transfer transfer) {
    count_transfer(Counter::direct_operations, transfer);
    order_.before_direct(transfer.operation.op);
    direct_path::issue(targets_[transfer.rank], location.base, transfer);
}

// The usual case of by_message, with nothing to wait for. False if it is not that.
[[gnu::always_inline]] inline bool Access::by_short_message(int rank, const Operation& operation) {
    TargetState* state = targets_.state_if_any(rank);
    if (state == nullptr || !state->stream.is_short(operation) || counting()) return false;
    const Device::Guard guard = device_.lock();
    if (order_.needs_gates(*state) || state->stream.send_short(*state, operation, nullptr) == Result::retry)
        return false;
    order_.note_posted(*state);
    return true;
}

// The origin's data has been copied on return, so only a fetch leaves anything for a request to wait for.
Request* Access::by_message(Transfer& transfer, bool wants_request) {
    count_transfer(message_counter(transfer.rank), transfer);
    TargetState& state = targets_.state(transfer.rank);
    Stream& stream = state.stream;
    Device::Guard guard = device_.lock();
    order_.before_message(guard, state);
    with_request(device_, transfer, wants_request && fetches(transfer.operation.verb), [&] {
        wait_until(device_, guard, state.dependency,
                   [&] { return stream.send(state, transfer) != Result::retry; });
    });
    // A request should overlap what the program does next, and a long transfer's tail should follow its body.
    // An idle ring may as well start, since a packet costs it little.
    Outbox& outbox = stream.outbox();
    const bool idle_ring = stream.is_shared() && outbox.answered() == outbox.sent();
    const bool gains = idle_ring || transfer.operation.moved() >= outbox.limits().batch;
    if (wants_request || (gains && !stream.is_short(transfer.operation))) outbox.push();
    order_.note_posted(state);
    return transfer.request;
}

// Whether the target answers a packet without being woken.
bool Access::answers_within(TargetState& state, std::chrono::nanoseconds patience) {
    const Device::Guard guard = device_.lock();
    Outbox& outbox = state.stream.outbox();
    const PacketNumber answered = outbox.answered();
    outbox.poll_answer(answered + 1);
    for (const auto end = Clock::now() + patience; outbox.answered() == answered && Clock::now() < end;)
        device_.poll();
    return outbox.answered() != answered;
}

bool Access::by_cma(Transfer& transfer, bool only_if_idle) {
    if (!cma_path::is_allowed(targets_, transfer.rank)) return false;
    TargetState& state = targets_.state(transfer.rank);
    const std::chrono::nanoseconds patience{transfer.operation.moved() /
                                            threshold::cma_bytes_per_probing_nanosecond};
    if (only_if_idle && answers_within(state, patience)) return false;
    {
        Device::Guard guard = device_.lock();
        order_.before_bypass(guard, state);
    }
    if (cma_path::issue(targets_, transfer) == Result::declined) return false;
    count_transfer(Counter::cma_operations, transfer);
    return true;
}

bool Access::by_rdma(Transfer& transfer, bool wants_request) {
    TargetState& state = targets_.state(transfer.rank);
    Rdma& rdma = targets_.engine().rdma();
    Device::Guard guard = device_.lock();
    if (!rdma.is_allowed(state)) return false;
    order_.before_bypass(guard, state);
    Result result = Result::retry;
    Rdma::KeyRequest key;
    with_request(device_, transfer, wants_request, [&] {
        wait_until(device_, guard, state.dependency,
                   [&] { return (result = rdma.issue(state, transfer, key)) != Result::retry; });
    });
    if (result == Result::declined) {
        delete std::exchange(transfer.request, nullptr);
        return false;
    }
    order_.note_posted(state);
    count_transfer(Counter::ucx_operations, transfer);
    return true;
}

Request* Access::take(Path path, Location location, Transfer transfer, bool wants_request) {
    switch (path) {
        case Path::message_if_served:
            if (targets_.team().peer(transfer.rank).neighbour->ask_to_serve()) break;
            [[fallthrough]];
        case Path::direct: directly(location, transfer); return nullptr;
        case Path::cma:
        case Path::cma_if_idle:
            if (by_cma(transfer, path == Path::cma_if_idle)) return nullptr;
            break;
        case Path::rdma:
            if (by_rdma(transfer, wants_request)) return transfer.request;
            break;
        case Path::message: break;
    }
    Request* request = by_message(transfer, wants_request && !location.partly_mapped);
    if (location.partly_mapped) [[unlikely]]
        order_.complete(targets_.state(transfer.rank), Completion::remote);
    return request;
}

// The two commonest paths are taken here, where the compiler still knows the verb.
[[gnu::always_inline]] inline Request* Access::issue(int rank, Operation& operation, Range range,
                                                     bool wants_request) {
    const Location location = find(rank, operation.target, range);
    const bool between_fences = location.reach == Reach::mapped &&
                                epochs_.kind() == AccessEpochs::Kind::fence_in_use &&
                                !targets_.exposure.dynamic;
    const Path path = select_path(operation, {location.reach, between_fences, device_.oversubscribed()});
    if (path == Path::direct)
        directly(location, {rank, operation, range});
    else if (path != Path::message || wants_request || location.partly_mapped ||
             !by_short_message(rank, operation))
        return take(path, location, {rank, operation, range}, wants_request);
    return nullptr;
}

template <Verb verb>
Request* Access::issue_plain(int rank, Operation& operation, bool wants_request) {
    if (operation.verb != verb) __builtin_unreachable();
    return issue(rank, operation, {operation.offset(), operation.offset() + operation.target.size()},
                 wants_request);
}

template <Verb verb>
Request* Access::check_and_issue(int rank, Bytes disp, Operation& operation, bool wants_request) {
    if (operation.verb != verb) __builtin_unreachable();
    if (!check(operation, rank)) return nullptr;
    const Range range = locate(rank, disp, operation.target, name(operation.verb));
    return issue(rank, operation, range, wants_request);
}

// The verb is a template argument only so that the compiler drops what it does not need.
#define SIDEWIRE_INSTANTIATE(verb)                                            \
    template Request* Access::issue_plain<Verb::verb>(int, Operation&, bool); \
    template Request* Access::check_and_issue<Verb::verb>(int, Bytes, Operation&, bool);
SIDEWIRE_INSTANTIATE(put)
SIDEWIRE_INSTANTIATE(get)
SIDEWIRE_INSTANTIATE(accumulate)
SIDEWIRE_INSTANTIATE(get_accumulate)
SIDEWIRE_INSTANTIATE(compare_and_swap)
#undef SIDEWIRE_INSTANTIATE

void Access::issue_list(int rank, const IoVector& vector) {
    const Target& to = targets_[rank];
    const Bytes unit = targets_.unit_of(rank);
    Bytes lowest = vector.disps[0];
    Bytes highest = lowest;
    for (const Bytes disp : std::span(vector.disps, vector.locals.size())) {
        lowest = std::min(lowest, disp);
        highest = std::max(highest, disp);
    }
    for (const Bytes disp : {lowest, highest}) check_range(rank, disp, vector.piece_at(nullptr));
    if (counting())
        count_operation(to.direct ? Counter::direct_operations : message_counter(rank),
                        vector.bytes * vector.count(), Layout::of(vector.element));
    if (to.direct) {
        order_.before_direct(vector.op);
        direct_path::issue(to, vector, unit, {lowest * unit, highest * unit + vector.bytes});
        return;
    }
    TargetState& state = targets_.state(rank);
    Device::Guard guard = device_.lock();
    order_.before_message(guard, state);
    Count sent = 0;
    wait_until(device_, guard, state.dependency,
               [&] { return state.stream.send(state, vector, unit, sent) != Result::retry; });
    order_.note_posted(state);
}

}  // namespace sidewire
