#pragma once

#include <vector>

#include "instrument.hpp"

namespace checker {

// The program must hold as it is, and fail under each of the weakenings.
struct Model {
    const char* name;
    MakeProgram make;
    int executions;
    std::vector<Weakening> weakenings;
};

template <class P>
std::unique_ptr<Program> make() {
    return std::make_unique<P>();
}

std::vector<Model> lock_models();
std::vector<Model> order_models();
std::vector<Model> region_models();
std::vector<Model> ring_models();

// Data that only the checked code's ordering protects.
class Plain {
public:
    long read(Site site = Site::here()) const { return reads(&value_, sizeof value_, site), value_; }
    void increment(Site site = Site::here()) { writes(&value_, sizeof value_, site), ++value_; }

private:
    long value_ = 0;
};

// A word of a window, which may be read while it is written.
class Racy {
public:
    long read() const { return value_.load(std::memory_order_relaxed); }
    void write(long value) { value_.store(value, std::memory_order_relaxed); }

private:
    Atomic<long> value_;
};

template <class Done>
void spin_until(Done done) {
    while (!done()) yield();
}

}  // namespace checker
