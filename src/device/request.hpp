#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "base/error.hpp"

namespace sidewire {

// For work that was still going on when its call returned. The device's lock guards it.
struct Request {
    int parts_missing = 1;  // the pieces of work that are left, and the host's handle
    std::optional<Error> error;
    void* host_handle = nullptr;  // stays null if the call failed, and nobody waits
    // What is left for a thread of the program to do, before the host is told. Never throws.
    std::function<void(Request&)> epilogue{};
};

// Requests on their way back to the host, which only the program's threads may tell.
class FinishedRequests {
public:
    // Takes over the request with its last part.
    void add_part(Request* request) {
        if (--request->parts_missing > 0) return;
        requests_.emplace_back(request);
        any_.store(true, std::memory_order_relaxed);
    }
    std::vector<std::unique_ptr<Request>> take() {
        any_.store(false, std::memory_order_relaxed);
        return std::exchange(requests_, {});
    }
    // Needs no lock.
    bool any() const { return any_.load(std::memory_order_relaxed); }

private:
    std::atomic<bool> any_{false};
    std::vector<std::unique_ptr<Request>> requests_;
};

}  // namespace sidewire
