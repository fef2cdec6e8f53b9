#pragma once

#include <algorithm>
#include <cstdint>

#include "collective/call.hpp"

namespace sidewire {

// What ranks tell each other of their hosts' messages, in passing. Merging is idempotent, so a call in which
// every rank hears from every other, at first or second hand, ends with the same value on all.
struct HostTraffic {
    static constexpr int many = 127;

    std::uint8_t sends : 7 = 0;   // the most that any rank has started since the last such call
    std::uint8_t serves : 1 = 0;  // some rank may be the target of one-sided messages

    void merge(HostTraffic other) {
        sends = std::max<int>(sends, other.sends);
        serves |= other.serves;
    }
};

// Goes with every post and piece, so that a reader never takes the data of a different call.
class CallLabel {
public:
    CallLabel() = default;
    CallLabel(Collective kind, Bytes bytes, HostTraffic traffic = {})
        : word_(bytes << 10 | static_cast<int>(kind) << 8 | traffic.serves << 7 | traffic.sends) {}

    Collective kind() const { return static_cast<Collective>(word_ >> 8 & 3); }
    Bytes bytes() const { return word_ >> 10; }
    HostTraffic traffic() const { return {static_cast<std::uint8_t>(word_ & 127), (word_ & 128) != 0}; }
    bool matches(CallLabel other) const { return word_ >> 8 == other.word_ >> 8; }

private:
    std::int64_t word_ = 0;
};

// That the ranks' calls of one number differ. All of them fail in that call if only their counts do.
struct Disagreement {
    std::uint64_t call : 63 = 0;  // counting from 1; 0 for none
    std::uint64_t only_counts : 1 = 0;
};

// The call that a rank has been in for long.
struct StalledCall {
    std::uint64_t call = 0;
    CallLabel label;
};

}  // namespace sidewire
