#pragma once

#include <utility>

#include "base/bytes.hpp"

namespace sidewire {

struct CreditTerms {
    Bytes window;     // how far a sender may run ahead of what its receiver has taken
    Bytes overhead;   // charged for each message beside its bytes, which bounds their number as well
    Bytes batch;      // so much credit is worth a message of its own; less waits for other traffic
    Bytes most_held;  // a receiver that would have to buffer more has a faulty sender
};

// Flow control by bytes, for both directions between this process and one peer.
template <CreditTerms terms>
class CreditWindow {
public:
    static constexpr Bytes cost(Bytes bytes) { return bytes + terms.overhead; }

    // Sending.
    bool exhausted() const { return available_ <= 0; }
    bool covers(Bytes bytes) const { return cost(bytes) <= available_; }
    void spend(Bytes bytes) { available_ -= cost(bytes); }
    void refund(Bytes credit) { available_ += credit; }

    // Credit goes back in batches.
    void accrue(Bytes bytes) { accrued_ += cost(bytes); }
    bool batch_is_due() const { return accrued_ >= terms.batch; }
    Bytes take_batch() { return std::exchange(accrued_, 0); }

    // Buffering a message that has come early. False if the sender has overrun its window.
    bool hold(Bytes bytes) { return (held_ += cost(bytes)) <= terms.most_held; }
    void release(Bytes bytes) { held_ -= cost(bytes); }

private:
    Bytes available_ = terms.window;
    Bytes accrued_ = 0;
    Bytes held_ = 0;
};

}  // namespace sidewire
