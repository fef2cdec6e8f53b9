#include "device/shm/neighbour.hpp"

#include <sys/uio.h>

#include <algorithm>
#include <array>

namespace sidewire {

bool Neighbour::attachable() {
    if (attach_.load(std::memory_order_relaxed) == Attach::untried) {
        // Finding the neighbour's id also proves that the pid means the same process here.
        ProcessId found{};
        const iovec here{&found, sizeof found};
        const iovec there{reinterpret_cast<void*>(flags_.address), sizeof found};
        const bool works = process_vm_readv(pid_, &here, 1, &there, 1, 0) > 0 && found == flags_.id;
        attach_.store(works ? Attach::works : Attach::refused, std::memory_order_relaxed);
    }
    return attach_.load(std::memory_order_relaxed) == Attach::works;
}

bool Neighbour::cross(bool outward, const Buffer& here, const Buffer& there, Bytes start, Bytes end) {
    constexpr Bytes longest_call = Bytes{1} << 30;
    const auto copy = outward ? process_vm_writev : process_vm_readv;
    std::array<iovec, 256> near;
    std::array<iovec, 256> far;
    for (Bytes position = start; position < end;) {
        const Bytes limit = std::min(end - position, longest_call);
        const std::size_t near_count = Segment(here, position).iovecs(near, limit);
        const std::size_t far_count = Segment(there, position).iovecs(far, limit);
        const ssize_t moved = copy(pid_, near.data(), near_count, far.data(), far_count, 0);
        if (moved <= 0) {
            // A process may turn non-dumpable, or gain a filter, at any time. A fault is about this
            // memory alone, which the kernel may be unable to pin.
            if (errno != EFAULT) attach_.store(Attach::refused, std::memory_order_relaxed);
            return false;
        }
        position += moved;
    }
    return true;
}

}  // namespace sidewire
