// I/O vectors.

#include "onesided/window.hpp"

namespace sidewire {
namespace {

// Longer pieces repay an operation each.
constexpr Bytes longest_listed = 1024;

Buffer piece_at(std::byte* base, const Pieces& pieces) {
    return {base, &Layout::of(pieces.element), pieces.bytes / size_of(pieces.element)};
}

void perform(const Pieces& pieces, std::byte* memory, Bytes disp_unit, const Protection& protection) {
    const auto there = [&](Count piece) { return memory + pieces.disps[piece] * disp_unit; };
    const auto here = [&](Count piece) { return pieces.local(piece); };
    if (pieces.verb == Verb::get)
        return move_pieces(Op::replace, pieces.element, nullptr, pieces.bytes, 0, pieces.count(), here,
                           there);
    const Count step = longest_locked / longest_listed;
    for (Count first = 0; first < pieces.count(); first += step) {
        std::optional<RangeGuard> guard;
        if (is_atomic(pieces.verb)) guard.emplace(protection);
        move_pieces(pieces.op, pieces.element, pieces.scale, pieces.bytes, first,
                    std::min(first + step, pieces.count()), there, here);
    }
}

}  // namespace

template <Verb verb>
void Window::access_each(int rank, const Pieces& pieces) {
    const Buffer target = piece_at(nullptr, pieces);
    for (Count piece = 0; piece < pieces.count(); ++piece) check_range(rank, pieces.disps[piece], target);
    for (Count piece = 0; piece < pieces.count(); ++piece) {
        Operation operation{verb,   pieces.op, Operation::nothing(), Operation::nothing(),
                            target, nullptr,   pieces.scale};
        (verb == Verb::get ? operation.result : operation.origin) = piece_at(pieces.local(piece), pieces);
        access<verb>(rank, pieces.disps[piece], operation);
    }
}

void Window::access_pieces(int rank, const Pieces& pieces) {
    const Target& to = open_target(rank);
    const Bytes unit = unit_of(rank);
    if (pieces.bytes == 0 || pieces.count() == 0) return;
    if (!allows(pieces.op, pieces.element))
        fail(ErrorClass::op, name(pieces.op), " is not defined for ", name(pieces.element));
    if (exposure_.dynamic || pieces.bytes > longest_listed) {
        if (pieces.verb == Verb::put) return access_each<Verb::put>(rank, pieces);
        if (pieces.verb == Verb::get) return access_each<Verb::get>(rank, pieces);
        return access_each<Verb::accumulate>(rank, pieces);
    }

    Bytes lowest = pieces.disps[0];
    Bytes highest = lowest;
    for (const Bytes disp : std::span(pieces.disps, pieces.locals.size())) {
        lowest = std::min(lowest, disp);
        highest = std::max(highest, disp);
    }
    for (const Bytes disp : {lowest, highest}) check_range(rank, disp, piece_at(nullptr, pieces));
    if (counting()) {
        const Counter by_message =
            team_->peer(rank).remote ? Counter::ucx_operations : Counter::ring_operations;
        count_operation(to.direct ? Counter::direct_operations : by_message, pieces.bytes * pieces.count(),
                        Layout::of(pieces.element));
    }
    if (!to.direct) {
        Remote& far = remote(rank);
        return messenger_.issue(far, pieces, unit, far.locks_by_message && epoch() == Epoch::locked_all);
    }
    order_direct(pieces.op);
    const Range range{lowest * unit, highest * unit + pieces.bytes};
    perform(pieces, to.memory, unit, {to.control->ranges, to.striping, range});
}

}  // namespace sidewire
