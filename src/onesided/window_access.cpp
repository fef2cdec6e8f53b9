// Picks the path of a communication call.

#include "onesided/checks.hpp"
#include "onesided/window.hpp"

namespace sidewire {
namespace {

// Cross-memory attach pays 300 ns for each run at the target, and copies at a third of the speed of a
// ring with both ends at work. It wins where the target would have to be woken and robbed of its core.
constexpr Bytes shortest_cma_run = Bytes{64} << 10;
// From here on, it is worth a tenth of the time to find out whether the target is polling, or soon will be.
constexpr Bytes shortest_probed = Bytes{512} << 10;
constexpr Bytes bytes_per_nanosecond_of_probing = 80;

constexpr Bytes longest_detoured_run = 32;
constexpr Count fewest_detoured_runs = 192;

bool has_long_runs(const Buffer& buffer, Bytes shortest) {
    return buffer.layout->dense() || buffer.layout->size() / buffer.layout->runs() >= shortest;
}

}  // namespace

Bytes Window::describe_remote(int rank) {
    const Device::Guard guard = guard_epochs();
    Target& to = targets_[rank];
    if (to.disp_unit == 0) {
        to.size = parts_.sizes[rank];
        to.disp_unit = parts_.disp_units[rank];
    }
    return to.disp_unit;
}

Remote& Window::connect(int rank) {
    Target& to = targets_[rank];
    return messenger_.connect(to.remote, {team_.get(), rank}, static_cast<WindowId>(parts_.ids[rank]),
                              to.control == nullptr);
}

void Window::count_operation(Counter path, Bytes bytes, const Layout& layout) {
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

inline void Window::count_operation(Counter path, const Operation& operation) {
    if (counting()) [[unlikely]]
        count_operation(path, operation.moved(), *operation.target.layout);
}

template <Verb verb>
Request* Window::send_plain(int rank, Operation& operation, bool wants_request) {
    if (const Control* control = targets_[rank].control; exposure_.dynamic && control != nullptr) {
        const Range range{operation.offset(), operation.offset() + operation.target.size()};
        const auto region =
            RegionReader(control->regions, team_->peer(rank).neighbour->arena()).find(range.begin);
        if (!region || range.end > region->end || region->place != nowhere || rank == team_->rank())
            return access_dynamic(rank, range, operation, wants_request);
    }
    if (operation.target.size() >= shortest_cma_run) return access_indirectly(rank, operation, wants_request);
    if (operation.verb != verb) __builtin_unreachable();
    if (counting()) [[unlikely]]
        count_operation(team_->peer(rank).remote ? Counter::ucx_operations : Counter::ring_operations,
                        operation);
    Remote& to = remote(rank);
    return messenger_.issue(to, operation, to.locks_by_message && epoch() == Epoch::locked_all,
                            wants_request);
}

// Sets the target's base to its offset. What a dynamic window has attached is left to the caller to check.
[[gnu::always_inline]] inline Range Window::locate(int rank, Bytes disp, Buffer& target, const char* what) {
    const Target& to = targets_[rank];
    Bytes offset = 0;
    Range range{};
    if (__builtin_mul_overflow(disp, unit_of(rank), &offset) || !reach(target, offset, range)) [[unlikely]]
        fail(ErrorClass::rma_range, "the range at displacement ", disp, " of rank ", rank,
             " overflows 64 bits");
    if (!exposure_.dynamic && (range.begin < 0 || range.end > to.size)) [[unlikely]]
        fail(ErrorClass::rma_range, "a ", what, " of bytes [", range.begin, ", ", range.end,
             ") is outside the ", to.size, " bytes that rank ", rank, " exposes");
    target.base = reinterpret_cast<std::byte*>(offset);
    return range;
}

void Window::check_range(int rank, Bytes disp, Buffer buffer) {
    const Control* control = target(rank).control;
    const Range range = locate(rank, disp, buffer, "piece");
    if (exposure_.dynamic && control != nullptr &&
        !RegionReader(control->regions, team_->peer(rank).neighbour->arena()).covers(buffer, range))
        throw not_attached(rank, range);
}

// Between fences, a target uses the words that others put and get, and so has their cache lines. Where those
// words are few to a line, as in a halo's column, it is several times quicker to send them packed than to
// fetch each line and have the target fetch it back. A target starts to serve at its next fence once asked.
bool Window::takes_detour(int rank, const Operation& operation) {
    const Layout& layout = *operation.target.layout;
    const Form& form = layout.form();
    if (is_atomic(operation.verb) || rank == team_->rank() || layout.dense() || !form.body_is_run())
        return false;
    const Bytes stride = std::abs(form.loop_count > 0 ? form.loop_slots[0].stride : form.extent);
    if (form.length > longest_detoured_run || stride < Bytes{cache_line} ||
        operation.moved() / form.length < fewest_detoured_runs || device_.oversubscribed())
        return false;
    Mailbox& mailbox = team_->peer(rank).neighbour->mailbox();
    if (!mailbox.serves.load(std::memory_order_relaxed)) {
        mailbox.asked_to_serve.store(true, std::memory_order_relaxed);
        return false;
    }
    detoured_.store(true, std::memory_order_relaxed);
    return true;
}

template <Verb verb>
Request* Window::access_any(int rank, Bytes disp, Operation& operation, bool wants_request) {
    if (operation.verb != verb) __builtin_unreachable();
    if (!check(operation, rank)) return nullptr;
    const Range range = locate(rank, disp, operation.target, name(operation.verb));
    if (exposure_.dynamic) return access_dynamic(rank, range, operation, wants_request);
    const Target& to = targets_[rank];
    if (!to.direct || (epoch() == Epoch::fence_in_use && takes_detour(rank, operation)))
        return access_indirectly(rank, operation, wants_request);
    access_directly(rank, reinterpret_cast<Bytes>(to.memory), range, operation);
    return nullptr;
}

// The verb is a template argument only so that the compiler drops what it does not need.
#define SIDEWIRE_INSTANTIATE(verb)                                           \
    template Request* Window::send_plain<Verb::verb>(int, Operation&, bool); \
    template Request* Window::access_any<Verb::verb>(int, Bytes, Operation&, bool);
SIDEWIRE_INSTANTIATE(put)
SIDEWIRE_INSTANTIATE(get)
SIDEWIRE_INSTANTIATE(accumulate)
SIDEWIRE_INSTANTIATE(get_accumulate)
SIDEWIRE_INSTANTIATE(compare_and_swap)
#undef SIDEWIRE_INSTANTIATE

Request* Window::access_dynamic(int rank, Range range, Operation& operation, bool wants_request) {
    Control* control = targets_[rank].control;
    if (control == nullptr) return access_indirectly(rank, operation, wants_request);

    ArenaView& arena = team_->peer(rank).neighbour->arena();
    const RegionReader regions(control->regions, arena);
    const auto region = regions.find(range.begin);
    const bool in_one = region && range.end <= region->end;
    if (!in_one && !regions.covers(operation.target, range)) throw not_attached(rank, range);
    if (rank == team_->rank()) {
        access_directly(rank, 0, range, operation);
        return nullptr;
    }
    if (!in_one) {
        // Some of its regions may be mapped, and a later direct access must not overtake it.
        access_indirectly(rank, operation, false);
        messenger_.flush(remote(rank), Completion::remote);
        return nullptr;
    }
    if (region->place == nowhere) return access_indirectly(rank, operation, wants_request);
    const std::byte* memory = &arena.get<std::byte>(region->place);
    access_directly(rank, reinterpret_cast<Bytes>(memory) - region->begin, range, operation);
    return nullptr;
}

[[gnu::always_inline]] inline void Window::access_directly(int rank, Bytes base, Range range,
                                                           Operation& operation) {
    const Target& to = targets_[rank];
    const Protection protection{to.control->ranges, to.striping, range};
    operation.target.base = reinterpret_cast<std::byte*>(base + operation.offset());
    count_operation(Counter::direct_operations, operation);
    order_direct(operation.op);
    if (operation.is_dense() && operation.moved() <= longest_locked)
        perform_dense(operation.verb, operation.op, operation.target.layout->element(),
                      first_byte(operation.target), first_byte(operation.origin),
                      first_byte(operation.result), operation.compare, operation.moved(), protection);
    else
        perform(operation, protection);
}

Request* Window::access_indirectly(int rank, const Operation& operation, bool wants_request) {
    if (operation.moved() >= shortest_cma_run && access_by_cma(rank, operation)) return nullptr;
    count_operation(team_->peer(rank).remote ? Counter::ucx_operations : Counter::ring_operations, operation);
    Remote& to = remote(rank);
    return messenger_.issue(to, operation, to.locks_by_message && epoch() == Epoch::locked_all,
                            wants_request);
}

bool Window::access_by_cma(int rank, const Operation& operation) {
    const Peer& peer = team_->peer(rank);
    const Buffer& here = operation.verb == Verb::put ? operation.origin : operation.result;
    if (is_atomic(operation.verb) || peer.remote || !device_.settings().cma) return false;
    if (!has_long_runs(operation.target, shortest_cma_run) || !has_long_runs(here, 512)) return false;
    if (!peer.neighbour->attachable()) return false;
    const std::chrono::nanoseconds patience{operation.moved() / bytes_per_nanosecond_of_probing};
    if (!device_.oversubscribed() &&
        (operation.moved() < shortest_probed || messenger_.answers_within(remote(rank), patience)))
        return false;

    messenger_.catch_up(remote(rank));
    Buffer there = operation.target;
    there.base = reinterpret_cast<std::byte*>(targets_[rank].address + operation.offset());
    const bool done = operation.verb == Verb::put ? peer.neighbour->write(there, here, operation.moved())
                                                  : peer.neighbour->read(here, there, operation.moved());
    if (done) count_operation(Counter::cma_operations, operation);
    return done;
}

void Window::attach(void* base, Bytes size) {
    if (!regions_) fail(ErrorClass::rma_flavor, "only a dynamic window can attach memory");
    Bytes end = 0;
    if (size < 0 || __builtin_add_overflow(reinterpret_cast<Bytes>(base), size, &end))
        fail(ErrorClass::size, "cannot attach ", size, " bytes at ", base);
    if (!regions_->attach(reinterpret_cast<Bytes>(base), size))
        fail(ErrorClass::rma_attach, "the ", size, " bytes at ", base,
             " overlap memory that is attached already");
}

void Window::detach(const void* base) {
    if (!regions_) fail(ErrorClass::rma_flavor, "only a dynamic window can detach memory");
    if (!regions_->detach(reinterpret_cast<Bytes>(base)))
        fail(ErrorClass::rma_attach, "no attached region starts at ", base);
    if (team_->has_remote()) messenger_.retire(*team_, reinterpret_cast<Bytes>(base));
}

Bytes Window::size_of(int rank) {
    const Target& of = target(rank);
    unit_of(rank);
    return of.size;
}

Window::Memory Window::memory_of(int rank) {
    const Target& of = target(rank);
    const Bytes unit = unit_of(rank);
    // An empty part has an address only as a position among contiguous ones. Programs test the others for
    // null.
    if (of.size == 0 && !(spec_.flavour == Flavour::shared && spec_.contiguous)) return {nullptr, 0, unit};
    return {of.memory, of.memory != nullptr ? of.size : 0, unit};
}

}  // namespace sidewire
