#pragma once

#include <pthread.h>
#include <semaphore.h>

#include <chrono>
#include <ctime>

#include "base/interface.hpp"

namespace sidewire {

// How long to wait for ranks that may never answer, since they lack Sidewire. It counts the processor time of
// the thread that made it, so it stretches as cores are shared, and stands still in a job that is suspended.
class Patience {
public:
    Patience(int ranks, Duration slack);

    // From one thread at a time, and at least every `longest_step`.
    bool is_spent();
    static constexpr Duration longest_step{100};

private:
    std::chrono::nanoseconds processor_time() const;

    clockid_t clock_{};
    std::chrono::nanoseconds left_;
    std::chrono::nanoseconds used_;
    std::chrono::steady_clock::time_point looked_ = std::chrono::steady_clock::now();
};

// Ends the job with one line, unless it is destroyed before its patience is spent.
class Watchdog {
public:
    Watchdog(Patience patience, const char* complaint);
    Watchdog(const Watchdog&) = delete;
    ~Watchdog();

private:
    static void* watch(void* watchdog);

    Patience patience_;
    const char* complaint_;
    sem_t dismissed_{};
    pthread_t thread_{};
    bool watching_;
};

}  // namespace sidewire
