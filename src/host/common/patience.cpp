#include "host/common/patience.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "host/common/runtime.hpp"

namespace sidewire {

using std::chrono::nanoseconds;

Patience::Patience(int ranks, Duration slack)
    : left_(Runtime::settings().start_timeout + ranks * std::chrono::milliseconds(2) + slack) {
    pthread_getcpuclockid(pthread_self(), &clock_);
    used_ = processor_time();
}

nanoseconds Patience::processor_time() const {
    timespec time{};
    clock_gettime(clock_, &time);
    return std::chrono::seconds(time.tv_sec) + nanoseconds(time.tv_nsec);
}

// A host that sleeps or yields while it waits uses no processor time, so the clock on the wall counts a
// little.
bool Patience::is_spent() {
    const auto now = std::chrono::steady_clock::now();
    const nanoseconds passed = std::min<nanoseconds>(now - std::exchange(looked_, now), 2 * longest_step);
    const nanoseconds before = std::exchange(used_, processor_time());
    left_ -= std::max(used_ - before, passed / 4);
    return left_ <= nanoseconds::zero();
}

// A std::thread would leave 72 MiB of address space behind, in its stack and in an arena of malloc's.
Watchdog::Watchdog(Patience patience, const char* complaint) : patience_(patience), complaint_(complaint) {
    pthread_attr_t small;
    sem_init(&dismissed_, 0, 0);
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, std::size_t{256} << 10);
    // The program's thread-local variables lie in the stack too, and may not fit.
    watching_ = pthread_create(&thread_, &small, watch, this) == 0 ||
                pthread_create(&thread_, nullptr, watch, this) == 0;
    pthread_attr_destroy(&small);
}

Watchdog::~Watchdog() {
    sem_post(&dismissed_);
    if (watching_) pthread_join(thread_, nullptr);
    sem_destroy(&dismissed_);
}

void* Watchdog::watch(void* watchdog) {
    auto& self = *static_cast<Watchdog*>(watchdog);
    while (!self.patience_.is_spent()) {
        const nanoseconds end = std::chrono::system_clock::now().time_since_epoch() + Patience::longest_step;
        const timespec until{end.count() / std::nano::den, end.count() % std::nano::den};
        if (sem_timedwait(&self.dismissed_, &until) == 0) return nullptr;
    }
    std::fprintf(stderr, "sidewire: %s (if they are only slow, raise SIDEWIRE_START_TIMEOUT)\n",
                 self.complaint_);
    std::_Exit(EXIT_FAILURE);
}

}  // namespace sidewire
