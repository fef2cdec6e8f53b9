#pragma once

#include "base/counters.hpp"
#include "onesided/order/order.hpp"
#include "onesided/path/select.hpp"
#include "onesided/sync/access_epochs.hpp"

namespace sidewire {

// Takes a communication call through its checks and down the path that select_path picks, and does the
// waiting that paths leave to their caller. A request that is returned is still on its way.
class Access {
public:
    Access(Targets& targets, Order& order, const AccessEpochs& epochs)
        : targets_(targets), order_(order), epochs_(epochs), device_(targets.device()) {}

    template <Verb verb>
    Request* check_and_issue(int rank, Bytes disp, Operation& operation, bool wants_request);
    // For a contiguous operation whose target's base is its offset, with nothing left to check but
    // attachment.
    template <Verb verb>
    Request* issue_plain(int rank, Operation& operation, bool wants_request);

    // Whether the pieces go as one list, or else as an operation each.
    bool takes_as_list(const IoVector& vector) const {
        return !targets_.exposure.dynamic && vector.bytes <= threshold::listed_piece;
    }
    void issue_list(int rank, const IoVector& vector);
    void check_range(int rank, Bytes disp, Buffer buffer);

    // `path` counts operations, and the counter after it their bytes.
    [[gnu::cold]] static void count_operation(Counter path, Bytes bytes, const Layout& layout);

private:
    // Where an operation's memory is.
    struct Location {
        Reach reach;
        Bytes base = 0;              // of offset 0 in this process, if it is mapped
        bool partly_mapped = false;  // perhaps, as it spans regions
    };

    Range locate(int rank, Bytes disp, Buffer& target, const char* what);
    Location find(int rank, const Buffer& target, Range range);
    Location find_attached(int rank, const Buffer& target, Range range);
    Request* issue(int rank, Operation& operation, Range range, bool wants_request);
    Request* take(Path path, Location location, Transfer transfer, bool wants_request);
    void directly(Location location, Transfer transfer);
    bool by_short_message(int rank, const Operation& operation);
    Request* by_message(Transfer& transfer, bool wants_request);
    bool by_cma(Transfer& transfer, bool only_if_idle);
    bool by_rdma(Transfer& transfer, bool wants_request);
    bool answers_within(TargetState& state, std::chrono::nanoseconds patience);
    Counter message_counter(int rank) const {
        return targets_.team().peer(rank).remote ? Counter::ucx_operations : Counter::ring_operations;
    }

    Targets& targets_;
    Order& order_;
    const AccessEpochs& epochs_;
    Device& device_;
};

}  // namespace sidewire
