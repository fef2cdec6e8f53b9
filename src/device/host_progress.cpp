#include "device/host_progress.hpp"

#include "base/spin_lock.hpp"

uint64_t sidewire_host_sends = 0;

namespace sidewire {
namespace {

constexpr auto relaxed = std::memory_order_relaxed;

// Times are in idle polls, which makes their share of the whole the same on every host and network.
constexpr int polls_between_drains = 200;
constexpr int longest_quiet = 200;
// In ticks, about 50 ns. A message from another core mostly takes longer, and a host's periodic chores do
// not.
constexpr int least_work = 128;
// A host stays busy for this many drains, as a message may be a few polls behind the last.
constexpr int drains_while_busy = 4;
// A host that is never idle may just be slow, with a collective of its own pending, for example. Single polls
// then do for as many drains, so that the mistake costs each of them one more.
constexpr int longest_drain = 4096;

constexpr std::int64_t most_counted_polls = 64;

std::int64_t ticks() {
#ifdef __x86_64__
    return static_cast<std::int64_t>(__builtin_ia32_rdtsc());
#else
    return Clock::now().time_since_epoch().count();
#endif
}

}  // namespace

HostProgress::Ticks HostProgress::timed_poll() {
    const Ticks start = ticks();
    poll();
    const Ticks end = ticks();
    const Ticks took = std::max<Ticks>(end - start, 1);
    const Ticks idle = idle_poll_.load(relaxed);
    last_drain_.store(end, relaxed);
    if (took > idle + idle / 2 + least_work) return took;
    idle_poll_.store(took < idle / 2 ? took : idle + (took - idle) / 8, relaxed);
    return -took;
}

void HostProgress::drain() {
    if (!host_.has_traffic) return poll();
    if (const Ticks worked = timed_poll(); worked > 0) return drain_further(worked);
    if (busy()) busy_drains_.store(busy_drains_.load(relaxed) - 1, relaxed);
}

// A sender with a backlog needs time to fill the room that was made, so the quiet grows with the work.
void HostProgress::drain_further(Ticks worked) {
    busy_drains_.store(drains_while_busy, relaxed);
    if (const int left = distrusted_drains_.load(relaxed); left > 0)
        return distrusted_drains_.store(left - 1, relaxed);
    Ticks quiet = 0;
    Ticks shortest = worked;
    for (int polls = 0; polls < longest_drain; ++polls) {
        const Ticks took = timed_poll();
        shortest = std::min(shortest, std::abs(took));
        worked += std::max<Ticks>(took, 0);
        quiet = took > 0 ? 0 : quiet - took;
        if (quiet >= std::min(worked / 4, longest_quiet * idle_poll_.load(relaxed))) return;
    }
    idle_poll_.store(shortest, relaxed);
    distrusted_drains_.store(longest_drain, relaxed);
}

HostProgress::Ticks HostProgress::period() const {
    return polls_between_drains * std::min<Ticks>(idle_poll_.load(relaxed), 1 << 12);
}

void HostProgress::take_in(std::int64_t messages) {
    // One more, since Open MPI opens a second queue to a frequent sender, which only the next poll looks at.
    const std::int64_t polls = (messages + host_.messages_per_poll - 1) / host_.messages_per_poll + 1;
    for (std::int64_t done = 0; done < std::min(polls, most_counted_polls); ++done) poll();
    if (polls > most_counted_polls) drain();
}

int HostProgress::pace(int gap) {
    const Ticks now = ticks();

    const Ticks passed = std::max<Ticks>(now - last_pace_.load(relaxed), 1);
    last_pace_.store(now, relaxed);
    if (busy() || now - last_drain_.load(relaxed) >= period()) drain();
    if (busy()) return 0;
    return passed <= period() ? longest_gap : static_cast<int>(gap * period() / passed);
}

}  // namespace sidewire
