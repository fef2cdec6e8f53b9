#pragma once

// The calls that programs make by the million, as far as they need no more than loads and stores.

#include "onesided/window.hpp"

namespace sidewire {

inline Window::Target& Window::target(int rank) {
    if (static_cast<unsigned>(rank) >= static_cast<unsigned>(ranks_)) [[unlikely]]
        fail(ErrorClass::rank, "there is no rank ", rank, " among ", ranks_);
    return targets_[rank];
}

inline Remote& Window::remote(int rank) {
    Remote* remote = targets_[rank].remote.load(std::memory_order_acquire);
    return remote != nullptr ? *remote : connect(rank);
}

inline Bytes Window::unit_of(int rank) {
    const Bytes unit = targets_[rank].disp_unit.load(std::memory_order_acquire);
    return unit != 0 ? unit : describe_remote(rank);
}

inline bool Window::locked(const Target& target) const {
    return locked_all() || target.epoch.load(std::memory_order_relaxed) >= TargetEpoch::shared;
}

// A target that the current epoch allows access to.
[[gnu::always_inline]] inline Window::Target& Window::open_target(int rank) {
    Target& to = target(rank);
    if (epoch() < Epoch::fence_in_use && to.epoch.load(std::memory_order_relaxed) == TargetEpoch::none)
        [[unlikely]]
        begin_fence_epoch(rank);
    return to;
}

// The same count of one contiguous type on every side, with an operation that it allows.
template <Verb verb>
[[gnu::always_inline]] inline bool is_plain(const Operation& operation) {
    const Buffer& target = operation.target;
    const auto matches = [&](const Buffer& other) {
        return other.layout == target.layout && other.count == target.count;
    };
    if (operation.scale != nullptr) return false;
    if (operation.op != Op::no_op && !matches(operation.origin)) return false;
    if (fetches(verb) && !matches(operation.result)) return false;
    // A single pair has no gap if its padding is at the end.
    if (!target.layout->dense() &&
        !(is_atomic(verb) && target.layout->predefined() && target.count == 1 && target.layout->runs() == 1))
        return false;
    if (verb == Verb::compare_and_swap)
        return allows_compare_and_swap(target.layout->element()) && target.layout->predefined();
    if (verb == Verb::accumulate && operation.op == Op::no_op) return false;
    return !is_atomic(verb) || allows(operation.op, target.layout->element());
}

inline void Window::order_direct(Op op) const {
    if (op == Op::no_op)
        store_order::before_read(threads_);
    else
        store_order::after_store();
}

template <Verb verb>
[[gnu::always_inline]] inline Request* Window::access(int rank, Bytes disp, Operation operation,
                                                      bool wants_request) {
    Target& to = open_target(rank);

    const Bytes unit = unit_of(rank);
    const Layout& layout = *operation.target.layout;
    Bytes offset = 0;
    Bytes bytes = 0;
    const bool plain = is_plain<verb>(operation) && layout.true_lower() == 0 &&
                       !__builtin_mul_overflow(disp, unit, &offset) &&
                       !__builtin_mul_overflow(operation.target.count, layout.size(), &bytes) &&
                       offset >= 0 && bytes > 0 && (!is_atomic(verb) || bytes <= longest_locked);
    const bool inside = plain && bytes <= to.size - offset;
    if (inside && to.direct) [[likely]] {
        order_direct(operation.op);
        perform_dense(verb, operation.op, layout.element(), to.memory + offset, operation.origin.base,
                      operation.result.base, operation.compare, bytes,
                      {to.control->ranges, to.striping, {offset, offset + bytes}});
        if (counting()) [[unlikely]]
            count_operation(Counter::direct_operations, bytes, layout);
        return nullptr;
    }
    // A copy, so that the path above can keep the operation in registers.
    Operation copy = operation;
    Bytes end = 0;
    if (!inside && !(plain && exposure_.dynamic && !__builtin_add_overflow(offset, bytes, &end)))
        return access_any<verb>(rank, disp, copy, wants_request);
    copy.target.base = reinterpret_cast<std::byte*>(offset);
    return send_plain<verb>(rank, copy, wants_request);
}

// A program may spin on calls that need not wait, for a rank that needs our progress or the host's.
inline void Window::pace() {
    if (pacer_.due()) [[unlikely]]
        make_progress();
}

inline void Window::finish_flush(Completion completion) {
    if (completion == Completion::remote) store_order::at_flush(spec_.flavour == Flavour::shared);
    pace();
}

inline void Window::flush(int rank, Completion completion) {
    Target& to = target(rank);
    if (!locked(to)) [[unlikely]]
        fail(ErrorClass::rma_sync, "a flush needs a lock on rank ", rank);
    if (Remote* remote = to.remote.load(std::memory_order_acquire)) {
        messenger_.flush(*remote, completion);
        messenger_.report_failure();
    }
    finish_flush(completion);
}

inline void Window::flush_all(Completion completion) {
    if (!locked_all() && locks_held_.load(std::memory_order_relaxed) == 0) [[unlikely]]
        fail(ErrorClass::rma_sync, "a flush needs a lock");
    if (messenger_.has_work(completion)) {
        messenger_.flush_all(completion);
        messenger_.report_failure();
    }
    finish_flush(completion);
}

}  // namespace sidewire
