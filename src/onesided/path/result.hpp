#pragma once

#include <cstdint>

#include "device/request.hpp"
#include "onesided/protocol/operation.hpp"

namespace sidewire {

// What a path says of an operation. No path waits: that is for the window.
enum class Result : std::uint8_t {
    done,     // complete at the target
    posted,   // under way, and counted in the target's state
    retry,    // call again with the same transfer, after some progress
    declined  // nothing was done, and messages must do it
};

// An operation on its way through a path. Its target's base is an offset in the window.
struct Transfer {
    int rank;
    Operation& operation;
    Range range;                 // the offsets that it touches
    Request* request = nullptr;  // gets a part for each piece of work that outlasts the call
    Bytes position = 0;          // the packed bytes that have been sent
};

}  // namespace sidewire
