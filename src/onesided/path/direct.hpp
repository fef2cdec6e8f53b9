#pragma once

// Loads and stores, on memory that is mapped here.

#include "onesided/path/select.hpp"
#include "onesided/path/targets.hpp"
#include "onesided/target/perform.hpp"

namespace sidewire::direct_path {

// `base` is where the window's offset 0 lies in this process.
[[gnu::always_inline]] inline Result issue(const Target& to, Bytes base, Transfer& transfer) {
    Operation& operation = transfer.operation;
    const Protection protection{to.control->ranges, to.striping, transfer.range};
    operation.target.base = reinterpret_cast<std::byte*>(base + operation.offset());
    if (operation.is_dense() && operation.moved() <= longest_locked)
        perform_dense(operation.verb, operation.op, operation.target.layout->element(),
                      first_byte(operation.target), first_byte(operation.origin),
                      first_byte(operation.result), operation.compare, operation.moved(), protection);
    else
        perform(operation, protection);
    return Result::done;
}

inline Result issue(const Target& to, const IoVector& vector, Bytes disp_unit, Range range) {
    const auto there = [&, memory = reinterpret_cast<Bytes>(to.memory)](Count piece) {
        return reinterpret_cast<std::byte*>(memory + vector.disps[piece] * disp_unit);
    };
    const auto here = [&](Count piece) { return vector.local(piece); };
    if (vector.verb == Verb::get) {
        move_each(Op::replace, vector.element, nullptr, vector.bytes, 0, vector.count(), here, there);
        return Result::done;
    }
    const Count step = longest_locked / threshold::listed_piece;
    for (Count first = 0; first < vector.count(); first += step) {
        std::optional<RangeGuard> guard;
        if (is_atomic(vector.verb)) guard.emplace(Protection{to.control->ranges, to.striping, range});
        move_each(vector.op, vector.element, vector.scale, vector.bytes, first,
                  std::min(first + step, vector.count()), there, here);
    }
    return Result::done;
}

}  // namespace sidewire::direct_path
