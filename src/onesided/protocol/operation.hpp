#pragma once

#include <optional>

#include "base/error.hpp"
#include "datatype/segment.hpp"

namespace sidewire {

enum class Verb : std::uint8_t { put, get, accumulate, get_accumulate, compare_and_swap };

constexpr bool fetches(Verb verb) { return verb != Verb::put && verb != Verb::accumulate; }
constexpr bool is_atomic(Verb verb) { return verb != Verb::put && verb != Verb::get; }

// One communication call. What a verb has no use for is empty.
struct Operation {
    Verb verb;
    Op op;  // replace for a put or a swap, no_op for a get
    Buffer origin = nothing();
    Buffer result = nothing();
    Buffer target = nothing();  // its base is an offset in the window, until the path makes it an address
    const std::byte* compare = nullptr;
    const void* scale = nullptr;  // one element, by which a sum multiplies the origin

    static Buffer nothing() { return {nullptr, &Layout::of(Element::byte), 0}; }
    // A source may be shorter than its destination, as in a send and its receive.
    Bytes written() const { return origin.size(); }
    Bytes moved() const { return fetches(verb) ? target.size() : written(); }
    // Contiguous on every side, and equally long wherever it reads and writes, with no scale.
    bool is_dense() const {
        return scale == nullptr && target.layout->dense() && origin.layout->dense() &&
               result.layout->dense() && (op == Op::no_op || written() == target.size());
    }
    Bytes offset() const { return reinterpret_cast<Bytes>(target.base); }
};

inline std::byte* first_byte(const Buffer& dense) {
    return reinterpret_cast<std::byte*>(reinterpret_cast<Bytes>(dense.base) + dense.layout->true_lower());
}

// The bytes that a buffer of at least one item touches when it starts at `offset`; false on overflow.
inline bool reach(const Buffer& buffer, Bytes offset, Range& range) {
    return buffer.layout->reach(buffer.count, range) &&
           !__builtin_add_overflow(range.begin, offset, &range.begin) &&
           !__builtin_add_overflow(range.end, offset, &range.end);
}

inline Error not_attached(int rank, Range range) {
    return {ErrorClass::rma_range, text("addresses [", std::showbase, std::hex, range.begin, ", ", range.end,
                                        std::dec, ") are not all attached at rank ", rank)};
}

// The first error that a target reported after the call that caused it had returned. The device's
// lock guards all but pending().
class LateError {
public:
    bool pending() const { return pending_.load(std::memory_order_relaxed); }
    void note(const Error& error) {
        if (!error_) error_ = error;
        pending_.store(true, std::memory_order_relaxed);
    }
    std::optional<Error> take() {
        pending_.store(false, std::memory_order_relaxed);
        return std::exchange(error_, std::nullopt);
    }

private:
    std::atomic<bool> pending_{false};
    std::optional<Error> error_;
};

}  // namespace sidewire
