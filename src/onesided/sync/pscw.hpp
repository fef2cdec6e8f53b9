#pragma once

#include "onesided/sync/access_epochs.hpp"
#include "onesided/sync/signaller.hpp"

namespace sidewire {

// Post, start, complete and wait. An epoch that is not `checked` has MPI_MODE_NOCHECK.
class Pscw {
public:
    Pscw(Targets& targets, Order& order, AccessEpochs& epochs)
        : targets_(targets), order_(order), epochs_(epochs), signaller_(targets, order) {}

    void post(std::span<const int> origins, bool checked);
    void start(std::span<const int> targets, bool checked);
    void complete();
    void wait();
    bool test();
    bool posted() const { return posted_; }

private:
    int post_signal_of(int neighbour) const;
    void await_post(int rank, std::uint32_t count);
    WaitDependency origins() const { return {&targets_.team(), any_rank, true, &post_group_}; }

    Targets& targets_;
    Order& order_;
    AccessEpochs& epochs_;
    Signaller signaller_;
    bool posted_ = false;
    std::uint32_t completes_expected_ = 0;
    std::vector<int> start_group_;
    std::vector<int> post_group_;
    ProbeTimer probe_timer_;  // for a program that spins on MPI_Win_test
};

}  // namespace sidewire
