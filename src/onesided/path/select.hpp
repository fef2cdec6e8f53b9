#pragma once

// The one choice of a path for an operation, and every threshold that it rests on.

#include "onesided/protocol/operation.hpp"

namespace sidewire {

enum class Path : std::uint8_t {
    direct,
    message,
    message_if_served,  // and direct until the target serves messages
    cma,
    cma_if_idle,  // and messages if the target turns out to be polling
    rdma
};

// How this process reaches the memory that an operation touches.
enum class Reach : std::uint8_t { own, mapped, neighbour, remote };

namespace threshold {

// Below this, an operation goes the one way that its reach has. A system call or a key would cost more than
// copies.
inline constexpr Bytes bulk_bytes = Bytes{64} << 10;

// Cross-memory attach pays 300 ns for each run at the target and 6 ns for each here, and copies at a third of
// the speed of a ring with both ends at work. It wins where the target would have to be woken and robbed of
// its core.
inline constexpr Bytes cma_target_run = bulk_bytes;
inline constexpr Bytes cma_local_run = 512;
// From here on, it is worth a tenth of the time to find out whether the target is polling, or soon will be.
inline constexpr Bytes cma_probed_bytes = Bytes{512} << 10;
inline constexpr Bytes cma_bytes_per_probing_nanosecond = 80;

// Between fences, a target uses the words that others put and get, and so has their cache lines. Where those
// words are few to a line, as in a halo's column, it is several times quicker to send them packed than to
// fetch each line and have the target fetch it back.
inline constexpr Bytes column_run = 32;
inline constexpr Bytes column_stride = 64;
inline constexpr Count column_runs = 192;

// Pieces of an I/O vector that are longer than this repay an operation each.
inline constexpr Bytes listed_piece = 1024;

}  // namespace threshold

struct Circumstances {
    Reach reach;
    bool between_fences;
    bool oversubscribed;
};

inline bool has_long_runs(const Buffer& buffer, Bytes shortest) {
    return buffer.layout->dense() || buffer.layout->size() / buffer.layout->runs() >= shortest;
}

inline bool is_column(const Operation& operation) {
    const Layout& layout = *operation.target.layout;
    const Form& form = layout.form();
    if (layout.dense() || !form.body_is_run() || form.length > threshold::column_run) return false;
    return std::abs(form.loop_count > 0 ? form.loop_slots[0].stride : form.extent) >=
               threshold::column_stride &&
           operation.moved() / form.length >= threshold::column_runs;
}

// Atomic operations need the target's accumulate lock, and so only loads and stores or messages can do them.
[[gnu::always_inline]] inline Path select_path(const Operation& operation, Circumstances now) {
    const bool copies = !is_atomic(operation.verb);
    if (now.reach == Reach::own) return Path::direct;
    if (now.reach == Reach::mapped)
        return copies && now.between_fences && !now.oversubscribed && is_column(operation)
                   ? Path::message_if_served
                   : Path::direct;
    if (!copies || operation.moved() < threshold::bulk_bytes) return Path::message;

    const Buffer& local = operation.verb == Verb::put ? operation.origin : operation.result;
    if (now.reach == Reach::remote)
        return operation.target.layout->dense() && local.layout->dense() ? Path::rdma : Path::message;
    if (!has_long_runs(operation.target, threshold::cma_target_run) ||
        !has_long_runs(local, threshold::cma_local_run))
        return Path::message;
    if (now.oversubscribed) return Path::cma;
    return operation.moved() >= threshold::cma_probed_bytes ? Path::cma_if_idle : Path::message;
}

}  // namespace sidewire
