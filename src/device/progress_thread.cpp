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
constexpr auto idle_poll_time = 40us;
// How soon the thread notices that the program has stopped polling the network.
constexpr auto watch_interval = 500us;
// How often it looks after a service that waits for something that sends no packet.
constexpr auto service_interval = 100us;

// How often it sends what the program has issued but not flushed.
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

struct ProgressThread::SleepPlan {
    std::optional<std::chrono::nanoseconds> limit;
    int network = -1;                 // the descriptor to wake on, if any
    bool on_control_messages = true;  // not while unread ones would end the sleep at once
};

Descriptor ProgressThread::make_wake_event() {
    return Descriptor(checked(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "make an eventfd"));
}

ProgressThread::ProgressThread(Device& device, const Descriptor& wake_event)
    : device_(device), wake_event_(wake_event) {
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
    eventfd_write(wake_event_.get(), 1);
    pthread_join(thread_, nullptr);
}

void ProgressThread::wake() {
    woken_ = true;
    interrupt_sleep();
}

void ProgressThread::note_batch() {
    batch_opened_ = true;
    interrupt_sleep();
}

void ProgressThread::interrupt_sleep() {
    if (std::exchange(sleeps_untimed_, false)) eventfd_write(wake_event_.get(), 1);
}

void ProgressThread::run() {
    pthread_setname_np(pthread_self(), "sidewire");
    ask_for_short_slice();
    std::uint64_t attention = device_.attention();
    while (!stopping_) {
        const std::uint64_t before = std::exchange(attention, device_.attention());
        const bool program_polls = attention != before;
        try {
            if (try_poll() && !program_polls) poll_until_idle(attention);
            send_open_batches(program_polls);
            sleep(plan_sleep(program_polls));
        } catch (const std::exception& error) {
            Device::Guard guard = device_.lock();
            device_.disconnect_all(error);
            guard.unlock();
            sleep({watch_interval, -1, false});  // in case the cause persists
        }
        count(Counter::thread_wakeups);
    }
}

// The lock's holder is polling already, or about to let go, so the thread never waits for it.
bool ProgressThread::try_poll() {
    const Device::Guard guard = device_.try_lock();
    if (!guard) return false;
    sleeps_untimed_ = false;
    if (std::exchange(control_pending_, false)) device_.node().read_control_messages();
    return device_.poll();
}

// MPI promises nothing before a flush, but programs do issue an operation and then wait for its effect.
void ProgressThread::send_open_batches(bool program_polls) {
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

void ProgressThread::poll_until_idle(std::uint64_t attention) {
    const auto idle_limit = device_.oversubscribed() ? 0us : idle_poll_time;
    auto last_request = Clock::now();
    while (!stopping_ && device_.attention() == attention) {
        if (try_poll())
            last_request = Clock::now();
        else if (Clock::now() - last_request >= idle_limit)
            return;
    }
}

ProgressThread::SleepPlan ProgressThread::plan_sleep(bool program_polls) {
    SleepPlan plan;
    const Device::Guard guard = device_.try_lock();
    if (!guard) return {control_pending_ ? service_interval : watch_interval, -1, !control_pending_};
    if (control_pending_) return {0ns};
    if (Network* network = device_.network_if_any()) {
        // A thread armed on the network more than doubles the latency of one that polls it.
        if (program_polls)
            plan.limit = watch_interval;
        else if (network->transport().arm())
            plan.network = network->transport().descriptor();
        else
            return {0ns};
    }
    // Work that came and went is likely to come again, and would pay for a wake-up each time.
    if (std::exchange(woken_, false) || device_.active())
        plan.limit = program_polls ? watch_interval : service_interval;
    if ((std::exchange(batch_opened_, false) || device_.has_sends_pending()) && !plan.limit)
        plan.limit = batch_interval;
    sleeps_untimed_ = !plan.limit;
    return plan;
}

// No wake-up is lost: a neighbour that waits for an answer keeps looking at thread_asleep.
void ProgressThread::sleep(const SleepPlan& plan) {
    pollfd events[] = {{plan.on_control_messages ? device_.node().descriptor() : -1, POLLIN, 0},
                       {wake_event_.get(), POLLIN, 0},
                       {plan.network, POLLIN, 0}};
    const timespec limit{0, plan.limit.value_or(0ns).count()};
    std::atomic<bool>& asleep = device_.node().flags().thread_asleep;
    asleep = plan.on_control_messages;
    ppoll(events, std::size(events), plan.limit ? &limit : nullptr, nullptr);
    asleep = false;
    control_pending_ |= events[0].revents != 0;
    eventfd_t wakeups = 0;
    if (events[1].revents != 0) eventfd_read(wake_event_.get(), &wakeups);
}

}  // namespace sidewire
