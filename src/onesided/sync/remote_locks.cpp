#include "onesided/sync/remote_locks.hpp"

namespace sidewire {

RemoteLocks::RemoteLocks(Targets& targets)
    : targets_(targets), manager_(targets, [this](Peer& to, const wire::Message& message) {
          send(to, message);
          targets_.device().push(to);
      }) {
    targets_.exposure.locks = this;
}

RemoteLocks::~RemoteLocks() {
    targets_.exposure.locks = nullptr;
    targets_.engine().forget(*this);
}

void RemoteLocks::send(Peer& to, const wire::Message& message) {
    if (&to == &targets_.device().self())
        serve(to, message);
    else
        targets_.engine().post(to, message);
}

void RemoteLocks::send(int rank, wire::Kind kind, LockMode mode) {
    Peer& to = targets_.team().peer(rank);
    wire::Message message =
        wire::lock_message(kind, targets_.id_at(rank), {mode, false, targets_.team().rank()});
    message.offset = static_cast<Bytes>(targets_.id());
    send(to, message);
    if (kind != wire::Kind::unlock) targets_.device().push(to);
}

void RemoteLocks::give_back(int rank, Lease& lease) {
    lease.state = Lease::State::none;
    send(rank, wire::Kind::unlock, lease.mode);
}

bool RemoteLocks::try_acquire(int rank, LockMode mode) {
    using enum Lease::State;
    Lease& own = lease(rank, mode);
    if (own.state == held && own.mode != mode) give_back(rank, own);
    if (own.state == none) {
        own = {asked, mode};
        send(rank, wire::Kind::lock, mode);
    }
    if (own.state == asked) return false;
    own.state = held;
    ++own.users;
    return true;
}

void RemoteLocks::release(int rank, LockMode mode) {
    Lease& own = lease(rank, mode);
    if (--own.users == 0 && !own.lent) give_back(rank, own);
}

void RemoteLocks::ask_to_recall(int rank) { send(rank, wire::Kind::contend, LockMode::shared); }

bool RemoteLocks::serve(Peer& from, const wire::Message& message) {
    const wire::LockNote note = wire::lock_note(message);
    if (note.rank >= targets_.size()) return false;
    if (message.kind == wire::Kind::grant || message.kind == wire::Kind::recall) {
        Lease& own = lease(note.rank, note.mode);
        // Otherwise a recall could go unanswered while the program waits in the host.
        own.lent = note.lent && targets_.device().is_attended();
        if (message.kind == wire::Kind::grant) {
            if (own.state != Lease::State::asked) return false;
            own.state = Lease::State::granted;
        } else if (own.state == Lease::State::held && own.users == 0) {
            give_back(note.rank, own);
            targets_.device().push(from);
        }
        return true;
    }
    if (message.kind == wire::Kind::lock)
        manager_.request(from, static_cast<WindowId>(message.offset), note.mode);
    if (message.kind == wire::Kind::contend) manager_.recall_own_lock();
    if (message.kind == wire::Kind::unlock && !manager_.release(from, note.mode)) return false;
    if (advance()) targets_.engine().keep_advancing(*this);
    return true;
}

// What this rank tells itself comes back here from within the manager, which then has a further turn due.
bool RemoteLocks::advance() {
    if (std::exchange(advancing_, true)) return false;
    const bool waiters = manager_.advance() && manager_.advance();
    advancing_ = false;
    return waiters;
}

}  // namespace sidewire
