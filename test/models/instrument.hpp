#pragma once

// Comes before the checked source, and hands its atomics, fences, copies and yields to the checker.

// The library's own uses of those names must be read before the macros.
#include <sched.h>

#include <atomic>
#include <cstring>
#include <memory>
#include <mutex>
#include <sstream>

#include "checker.hpp"

namespace checker {

template <class T>
class Atomic {
public:
    using Order = std::memory_order;
    static constexpr Order strongest = std::memory_order_seq_cst;

    constexpr Atomic(T value = {}) : value_(value) {}
    Atomic(const Atomic&) = delete;

    T load(Order order = strongest, Site site = Site::here()) const {
        return from_bits(checker::load(word(), order, site));
    }
    void store(T value, Order order = strongest, Site site = Site::here()) {
        checker::store(word(), bits(value), order, site);
    }
    T exchange(T value, Order order = strongest, Site site = Site::here()) {
        return from_bits(checker::exchange(word(), bits(value), order, site));
    }
    T fetch_add(T value, Order order = strongest, Site site = Site::here()) {
        return from_bits(add(word(), bits(value), order, site));
    }
    T fetch_sub(T value, Order order = strongest, Site site = Site::here()) {
        return from_bits(add(word(), -bits(value), order, site));
    }
    bool compare_exchange_weak(T& expected, T value, Order order = strongest, Order on_failure = strongest,
                               Site site = Site::here()) {
        return compare_exchange(word(), expected, value, order, on_failure, site);
    }

    // An operator cannot learn its caller, so a Weakening names them all as "operator".
    operator T() const { return load(strongest, Site::here("operator")); }
    T operator=(T value) { return store(value, strongest, Site::here("operator")), value; }
    T operator++() { return fetch_add(1, strongest, Site::here("operator")) + 1; }

private:
    Word word() const { return {&value_, sizeof value_}; }
    static std::uint64_t bits(T value) {
        std::uint64_t bits = 0;
        std::memcpy(&bits, &value, sizeof value);
        return bits;
    }
    static T from_bits(std::uint64_t bits) {
        T value;
        std::memcpy(&value, &bits, sizeof value);
        return value;
    }

    mutable T value_;
};

}  // namespace checker

namespace std {

template <class T>
using checked_atomic = checker::Atomic<T>;
inline void checked_fence(memory_order order, checker::Site site = checker::Site::here()) {
    checker::fence(order, site);
}
inline void checked_memcpy(void* to, const void* from, size_t bytes,
                           checker::Site site = checker::Site::here()) {
    checker::copy(to, from, bytes, site);
}

}  // namespace std

#define atomic checked_atomic
#define atomic_thread_fence checked_fence
#define memcpy checked_memcpy
#define sched_yield checker::yield
