#include "onesided/sync/lock_manager.hpp"

namespace sidewire {
namespace {

using namespace std::chrono_literals;

// A recall costs two more hops than a plain grant, so a lock that was contended is not lent for a while.
constexpr int grants_after_recall = 8;
constexpr Clock::duration longest_courtesy = 1s;

}  // namespace

void LockManager::request(Peer& origin, WindowId origin_window, LockMode mode) {
    const bool window = is_window_mode(mode);
    lock_for(mode).waiters.push_back({{&origin, origin_window, mode},
                                      window ? 0 : shared_state().queue.enqueue(mode),
                                      window ? Clock::now() : Clock::time_point{}});
}

bool LockManager::release(const Peer& origin, LockMode mode) {
    lock_for(mode).borrowers.erase(&origin);
    if (is_window_mode(mode)) return holders(mode) > 0 && holders(mode)-- > 0;
    if (own_.borrowers.empty()) shared_state().is_lent.store(false, std::memory_order_relaxed);
    shared_state().queue.leave(mode);
    return true;
}

// A holder may be waiting for a newcomer of its own kind, so a newcomer must be able to pass a waiter of the
// other. First it waits as long again as that one has, which in the end outlasts any stream of overlapping
// epochs.
bool LockManager::may_enter_window(const Waiter& waiter) {
    const LockMode other = waiter.mode == LockMode::all ? LockMode::writer : LockMode::all;
    if (holders(other) > 0) return false;
    const auto rival = std::ranges::find(window_.waiters, other, &Waiter::mode);
    if (rival == window_.waiters.end() || &*rival > &waiter) return true;
    return holders(waiter.mode) > 0 &&
           Clock::now() - waiter.since > std::min(waiter.since - rival->since, longest_courtesy);
}

bool LockManager::advance(Lock& lock) {
    for (std::size_t index = 0; index < lock.waiters.size();) {
        const Waiter waiter = lock.waiters[index];
        if (&lock == &window_ ? may_enter_window(lock.waiters[index])
                              : shared_state().queue.may_enter(waiter.mode, waiter.ticket)) {
            lock.waiters.erase(lock.waiters.begin() + static_cast<std::ptrdiff_t>(index));
            grant(lock, waiter);
        } else {
            ++index;
        }
    }
    if (!lock.waiters.empty()) recall(lock);
    return !lock.waiters.empty();
}

bool LockManager::advance() {
    const bool own = advance(own_);
    return advance(window_) || own;
}

void LockManager::grant(Lock& lock, const Waiter& waiter) {
    const bool wanted =
        &lock == &window_ ? std::ranges::any_of(
                                lock.waiters, [&](const Waiter& other) { return other.mode != waiter.mode; })
                          : shared_state().queue.holds_up_others(waiter.mode, waiter.ticket);
    if (&lock == &window_) ++holders(waiter.mode);
    const bool lent = !wanted && lock.grants_until_lending == 0;
    lock.grants_until_lending = wanted ? grants_after_recall : std::max(lock.grants_until_lending - 1, 0);
    if (lent) lock.borrowers[waiter.origin] = waiter;
    if (lent && &lock == &own_) shared_state().is_lent.store(true, std::memory_order_relaxed);
    tell(waiter, wire::Kind::grant, lent);
}

// A borrower that is this rank gives the lock back at once, which changes the list.
void LockManager::recall(Lock& lock) {
    if (lock.borrowers.empty()) return;
    lock.grants_until_lending = grants_after_recall;
    for (const auto& [origin, borrower] : std::exchange(lock.borrowers, {}))
        tell(borrower, wire::Kind::recall, false);
}

void LockManager::tell(const Client& client, wire::Kind kind, bool lent) {
    send_(*client.origin,
          wire::lock_message(kind, client.window, {client.mode, lent, targets_.team().rank()}));
}

}  // namespace sidewire
