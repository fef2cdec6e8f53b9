#include "device/progress_thread.hpp"

#include <link.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>

#include <optional>

#include "base/counters.hpp"
#include "base/signals.hpp"
#include "device/device.hpp"

namespace sidewire {
namespace {

using namespace std::chrono_literals;

// Requests come in bursts, and waking costs about this much.
constexpr auto linger_time = 40us;
// How soon the thread notices that the program has stopped polling the network.
constexpr auto watch_interval = 500us;
// How often it looks after a service that waits for something that sends no packet.
constexpr auto service_interval = 100us;

// How often it sends what the program has issued and then left lying.
constexpr auto batch_interval = 500us;

// Since Linux 6.12, a short slice lets a waking thread take the core from a busy one at once.
void ask_for_short_slice() {
    struct {
        std::uint32_t size, policy;
        std::uint64_t flags;
        std::int32_t nice;
        std::uint32_t priority;
        std::uint64_t runtime, deadline, period;
    } attributes{};
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0) return;
    attributes.runtime = 100'000;
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}

// The default follows `ulimit -s`, which jobs set to gigabytes. Thread-local variables come out of it too.
std::size_t stack_bytes() {
    std::size_t bytes = 1 << 20;
    dl_iterate_phdr(
        [](dl_phdr_info* library, std::size_t /*size*/, void* sum) {
            for (const auto& segment : std::span(library->dlpi_phdr, library->dlpi_phnum))
                if (segment.p_type == PT_TLS)
                    *static_cast<std::size_t*>(sum) += segment.p_memsz + segment.p_align;
            return 0;
        },
        &bytes);
    return bytes;
}

}  // namespace

struct ProgressThread::Nap {
    std::optional<std::chrono::nanoseconds> limit;
    int network = -1;         // the descriptor to wake on, if any
    bool on_messages = true;  // not while unread ones would end the nap at once
};

ProgressThread::ProgressThread(Device& device)
    : device_(device), bell_(checked(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "make an eventfd")) {
    const SignalsBlocked blocked;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_bytes());
    const auto start = [](void* self) -> void* {
        static_cast<ProgressThread*>(self)->run();
        return nullptr;
    };
    errno = pthread_create(&thread_, &attributes, start, this);
    pthread_attr_destroy(&attributes);
    checked(errno != 0 ? -1 : 0, "start the progress thread");
}

ProgressThread::~ProgressThread() {
    stopping_ = true;
    eventfd_write(bell_.get(), 1);
    pthread_join(thread_, nullptr);
}

void ProgressThread::rouse() {
    roused_ = true;
    ring_bell();
}

void ProgressThread::note_batch() {
    batch_opened_ = true;
    ring_bell();
}

void ProgressThread::ring_bell() {
    if (std::exchange(napping_untimed_, false)) eventfd_write(bell_.get(), 1);
}

void ProgressThread::run() {
    pthread_setname_np(pthread_self(), "sidewire");
    ask_for_short_slice();
    std::uint64_t attention = device_.attention();
    while (!stopping_) {
        const std::uint64_t before = std::exchange(attention, device_.attention());
        const bool program_polls = attention != before;
        if (look() && !program_polls) linger(attention);
        send_leftovers(program_polls);
        sleep(plan_nap(program_polls));
        count(Counter::thread_wakeups);
    }
}

// The lock's holder is polling already, or about to let go, so the thread never waits for it.
bool ProgressThread::look() {
    const Device::Guard guard = device_.try_lock();
    if (!guard) return false;
    napping_untimed_ = false;
    if (std::exchange(has_messages_, false)) device_.node().read_messages();
    return device_.poll();
}

// MPI promises nothing before a flush, but programs do issue an operation and then wait for its effect.
void ProgressThread::send_leftovers(bool program_polls) {
    Device::Guard guard = device_.try_lock();
    if (!guard) return;
    device_.push_all();
    // A neighbour is woken only if its packet has lain for a few microseconds.
    const auto end = Clock::now() + (program_polls ? 0us : 5us);
    for (auto now = Clock::now(); device_.node().awaits_answers() && !device_.lock_is_wanted();
         now = Clock::now()) {
        device_.node().wake_if_idle(now);
        if (now >= end) break;
        device_.poll();
    }
}

void ProgressThread::linger(std::uint64_t attention) {
    const auto patience = device_.oversubscribed() ? 0us : linger_time;
    auto last_request = Clock::now();
    while (!stopping_ && device_.attention() == attention) {
        if (look())
            last_request = Clock::now();
        else if (Clock::now() - last_request >= patience)
            return;
    }
}

ProgressThread::Nap ProgressThread::plan_nap(bool program_polls) {
    Nap nap;
    const Device::Guard guard = device_.try_lock();
    if (!guard) return {has_messages_ ? service_interval : watch_interval, -1, !has_messages_};
    if (has_messages_) return {0ns};
    if (Network* network = device_.network_if_any()) {
        // A thread armed on the network more than doubles the latency of one that polls it.
        if (program_polls)
            nap.limit = watch_interval;
        else if (network->transport().arm())
            nap.network = network->transport().descriptor();
        else
            return {0ns};
    }
    // Work that came and went is likely to come again, and would pay for ringing the bell each time.
    if (std::exchange(roused_, false) || device_.active())
        nap.limit = program_polls ? watch_interval : service_interval;
    if ((std::exchange(batch_opened_, false) || device_.has_sends_pending()) && !nap.limit)
        nap.limit = batch_interval;
    napping_untimed_ = !nap.limit;
    return nap;
}

// No wake-up is lost: a neighbour that waits for an answer keeps looking at thread_asleep.
void ProgressThread::sleep(const Nap& nap) {
    pollfd events[] = {{nap.on_messages ? device_.node().descriptor() : -1, POLLIN, 0},
                       {bell_.get(), POLLIN, 0},
                       {nap.network, POLLIN, 0}};
    const timespec limit{0, nap.limit.value_or(0ns).count()};
    std::atomic<bool>& asleep = device_.node().flags().thread_asleep;
    asleep = nap.on_messages;
    ppoll(events, std::size(events), nap.limit ? &limit : nullptr, nullptr);
    asleep = false;
    has_messages_ |= events[0].revents != 0;
    eventfd_t rings = 0;
    if (events[1].revents != 0) eventfd_read(bell_.get(), &rings);
}

}  // namespace sidewire
