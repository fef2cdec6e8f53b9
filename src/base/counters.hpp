#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace sidewire {

// What SIDEWIRE_STATS reports and MPI_T reads: each counter's name and meaning.
#define SIDEWIRE_COUNTERS(ROW)                                                   \
    ROW(windows, "Windows served")                                               \
    ROW(windows_to_host, "Windows handed to the host")                           \
    ROW(collectives, "Allreduce, scatter and barrier calls served")              \
    ROW(collectives_to_host, "Such calls handed to the host")                    \
    ROW(direct_operations, "Operations done by loads and stores")                \
    ROW(direct_bytes, "Bytes of those operations")                               \
    ROW(ring_operations, "Operations sent through a shared-memory ring")         \
    ROW(ring_bytes, "Bytes of those operations")                                 \
    ROW(cma_operations, "Operations done by cross-memory attach")                \
    ROW(cma_bytes, "Bytes of those operations")                                  \
    ROW(ucx_operations, "Operations sent through UCX")                           \
    ROW(ucx_bytes, "Bytes of those operations")                                  \
    ROW(rdma_operations, "Those of them that were done by UCX's put and get")    \
    ROW(rdma_bytes, "Bytes of those operations")                                 \
    ROW(operations_up_to_64, "Operations of at most 64 bytes")                   \
    ROW(operations_up_to_4k, "Operations of 65 bytes to 4 KiB")                  \
    ROW(operations_up_to_256k, "Operations of over 4 KiB, up to 256 KiB")        \
    ROW(operations_larger, "Operations of over 256 KiB")                         \
    ROW(contiguous_operations, "Operations whose target layout is contiguous")   \
    ROW(strided_operations, "Operations whose target layout is nested strides")  \
    ROW(irregular_operations, "Operations whose target layout has a block list") \
    ROW(maps_sent, "Datatype maps sent to a target")                             \
    ROW(map_hits, "Operations whose map was already at the target")              \
    ROW(map_evictions, "Maps dropped from a target's cache")                     \
    ROW(packets_sent, "Packets sent, on either channel")                         \
    ROW(thread_wakeups, "Times that the progress thread woke")                   \
    ROW(wait_nanoseconds, "Time spent waiting for other ranks")

#define SIDEWIRE_ENUMERATOR(name, help) name,
enum class Counter : std::uint8_t { SIDEWIRE_COUNTERS(SIDEWIRE_ENUMERATOR) };
#undef SIDEWIRE_ENUMERATOR

struct CounterInfo {
    const char* name;
    const char* help;
};

#define SIDEWIRE_INFO(name, help) CounterInfo{#name, help},
inline constexpr std::array counter_table{SIDEWIRE_COUNTERS(SIDEWIRE_INFO)};
#undef SIDEWIRE_INFO

// The counters belong to the process. They order nothing, so every access is relaxed.
inline std::atomic<bool> counters_on{false};
inline std::array<std::atomic<std::uint64_t>, counter_table.size()> counter_values{};

inline bool counting() { return counters_on.load(std::memory_order_relaxed); }

inline void count(Counter counter, std::int64_t amount = 1) {
    if (counting()) [[unlikely]]
        counter_values[static_cast<std::size_t>(counter)].fetch_add(amount, std::memory_order_relaxed);
}

inline std::uint64_t counted(Counter counter) {
    return counter_values[static_cast<std::size_t>(counter)].load(std::memory_order_relaxed);
}

}  // namespace sidewire
