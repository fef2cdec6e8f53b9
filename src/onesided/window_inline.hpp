#pragma once

// The calls that programs make by the million, as far as they need no more than loads and stores.

#include "onesided/target/perform.hpp"
#include "onesided/window.hpp"

namespace sidewire {

// A target that the current epoch allows access to.
[[gnu::always_inline]] inline Target& Window::open_target(int rank) {
    Target& to = targets_.checked(rank);
    epochs_.require_access(to, rank);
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

template <Verb verb>
[[gnu::always_inline]] inline Request* Window::access(int rank, Bytes disp, Operation operation,
                                                      bool wants_request) {
    Target& to = open_target(rank);

    const Bytes unit = targets_.unit_of(rank);
    const Layout& layout = *operation.target.layout;
    Bytes offset = 0;
    Bytes bytes = 0;
    const bool plain = is_plain<verb>(operation) && layout.true_lower() == 0 &&
                       !__builtin_mul_overflow(disp, unit, &offset) &&
                       !__builtin_mul_overflow(operation.target.count, layout.size(), &bytes) &&
                       offset >= 0 && bytes > 0 && (!is_atomic(verb) || bytes <= longest_locked);
    const bool inside = plain && bytes <= to.size - offset;
    if (inside && to.direct) [[likely]] {
        order_.before_direct(operation.op);
        perform_dense(verb, operation.op, layout.element(), to.memory + offset, operation.origin.base,
                      operation.result.base, operation.compare, bytes,
                      {to.control->ranges, to.striping, {offset, offset + bytes}});
        if (counting()) [[unlikely]]
            Access::count_operation(Counter::direct_operations, bytes, layout);
        return nullptr;
    }
    // A copy, so that the path above can keep the operation in registers.
    Operation copy = operation;
    Bytes end = 0;
    if (!inside && !(plain && targets_.exposure.dynamic && !__builtin_add_overflow(offset, bytes, &end)))
        return access_.check_and_issue<verb>(rank, disp, copy, wants_request);
    copy.target.base = reinterpret_cast<std::byte*>(offset);
    return access_.issue_plain<verb>(rank, copy, wants_request);
}

// A program may spin on calls that need not wait, for a rank that needs our progress or the host's.
inline void Window::pace() {
    if (pacer_.due()) [[unlikely]]
        make_progress();
}

inline void Window::finish_flush(Completion completion) {
    order_.complete_direct(completion);
    pace();
}

inline void Window::flush(int rank, Completion completion) {
    Target& to = targets_.checked(rank);
    if (!epochs_.locked(to)) [[unlikely]]
        fail(ErrorClass::rma_sync, "a flush needs a lock on rank ", rank);
    if (TargetState* state = to.state.load(std::memory_order_acquire)) {
        order_.complete(*state, completion);
        order_.report_failure();
    }
    finish_flush(completion);
}

inline void Window::flush_all(Completion completion) {
    if (!epochs_.any_locked()) [[unlikely]]
        fail(ErrorClass::rma_sync, "a flush needs a lock");
    if (order_.has_work(completion)) {
        order_.complete_all(completion);
        order_.report_failure();
    }
    finish_flush(completion);
}

}  // namespace sidewire
