#include "onesided/sync/pscw.hpp"

namespace sidewire {

// Neighbours count a rank's posts by its place among them, so that no table has an entry for every rank.
int Pscw::post_signal_of(int neighbour) const {
    const std::span<const int> all = targets_.team().neighbours();
    return targets_.exposure.signals.post(
        static_cast<int>(std::ranges::lower_bound(all, neighbour) - all.begin()));
}

void Pscw::await_post(int rank, std::uint32_t count) {
    const WaitDependency dependency{&targets_.team(), rank, true};
    if (targets_[rank].control != nullptr) return signaller_.await(post_signal_of(rank), count, dependency);
    Device::Guard guard = targets_.device().lock();
    const std::uint32_t& posts = targets_.exposure.posts[rank];
    wait_until(targets_.device(), guard, dependency, [&] { return Signaller::has_reached(posts, count); });
}

void Pscw::post(std::span<const int> origins, bool checked) {
    if (posted_) fail(ErrorClass::rma_sync, "cannot post again before MPI_Win_wait");
    posted_ = true;
    probe_timer_ = {};
    post_group_.assign(origins.begin(), origins.end());
    completes_expected_ += origins.size();
    if (!checked) return;
    const int own = targets_.team().rank();
    for (const int rank : origins) {
        if (targets_[rank].control != nullptr)
            signaller_.signal(rank, post_signal_of(own));
        else
            signaller_.send(rank, wire::Kind::post, own);
    }
}

void Pscw::start(std::span<const int> targets, bool checked) {
    epochs_.require_none("start");
    epochs_.enter(AccessEpochs::Kind::none);
    epochs_.started = true;
    start_group_.assign(targets.begin(), targets.end());
    for (const int rank : targets) {
        Target& to = targets_[rank];
        if (checked) await_post(rank, ++to.posts_used);
        to.epoch.store(TargetEpoch::started, std::memory_order_relaxed);
    }
}

void Pscw::complete() {
    if (!std::exchange(epochs_.started, false))
        fail(ErrorClass::rma_sync, "cannot complete without MPI_Win_start");
    for (const int rank : start_group_) {
        targets_[rank].epoch.store(TargetEpoch::none, std::memory_order_relaxed);
        signaller_.signal(rank, Signals::completes());
    }
    if (order_.has_work(Completion::local)) order_.complete_all(Completion::local);
    order_.report_failure();
}

void Pscw::wait() {
    if (!posted_) fail(ErrorClass::rma_sync, "cannot wait without MPI_Win_post");
    targets_.device().host_progress().poll();
    signaller_.await(Signals::completes(), completes_expected_, origins());
    posted_ = false;
}

bool Pscw::test() {
    if (!posted_) fail(ErrorClass::rma_sync, "cannot test without MPI_Win_post");
    Device& device = targets_.device();
    if (signaller_.reached(Signals::completes(), completes_expected_)) {
        wait();
        return true;
    }
    device.progress_with_host();
    const Device::Guard guard = device.lock();
    device.failure_detector().check(origins(), probe_timer_, Clock::now());
    return false;
}

}  // namespace sidewire
