#pragma once

#include "base/error.hpp"
#include "base/spin_lock.hpp"

namespace sidewire {

enum class ProcessId : std::uint64_t;

// Thrown by a Stall. Whoever knows the window can name the rank.
class NeighbourDied : public Error {
public:
    explicit NeighbourDied(ProcessId process)
        : Error(ErrorClass::other, "a process on this node ended while it held a lock"), process(process) {}
    ProcessId process;
};

// A wait for a lock in shared memory, whose holder needs nothing from us but may be killed. Such a lock does
// not record its holder, so the wait fails once it has lasted a second and any neighbour has died.
class Stall {
public:
    // Defined with the FailureDetector, which gives the verdict.
    void pause();

private:
    Backoff backoff_;
    unsigned pauses_ = 0;
    Clock::time_point next_check_{};
};

}  // namespace sidewire
