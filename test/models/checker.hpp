#pragma once

// What the models need of Relacy. Only checker.cpp includes it, since it is slow to compile and is not C++20.
// Memory is known by its address, so the checked structures keep their own layout, and may start as zeros.

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>

namespace checker {

// Made afresh for each execution, and run by threads 0, 1 and 2.
class Program {
public:
    virtual ~Program() = default;
    virtual void run(int thread) = 0;
    // After all threads have ended.
    virtual void finish() {}
};

enum class Access : std::uint8_t { load, store, update, fence };

// Gives another order to the accesses of one kind that a function makes.
struct Weakening {
    const char* function;
    Access access;
    std::memory_order order = std::memory_order_relaxed;
};

struct Site {
    const char* function;
    const char* file;
    int line;

    static Site here(const char* function = __builtin_FUNCTION(), const char* file = __builtin_FILE(),
                     int line = __builtin_LINE()) {
        return {function, file, line};
    }
};

using MakeProgram = std::unique_ptr<Program> (*)();

// False if an execution has a data race, a false assertion or a wait without end. Without a weakening, that
// execution is printed. Call it once in a process: Relacy does not clean up after a failure.
bool holds(MakeProgram make, int executions, const Weakening* weakening);

// ---- Within an execution ----

void require(bool condition, Site site = Site::here());
int choose(int limit);
void yield();

// Plain accesses, which must not race.
void reads(const void* address, std::size_t bytes, Site site = Site::here());
void writes(const void* address, std::size_t bytes, Site site = Site::here());
void copy(void* to, const void* from, std::size_t bytes, Site site);

// Atomic accesses.
struct Word {
    void* address;
    std::size_t bytes;
};
std::uint64_t load(Word word, std::memory_order order, Site site);
void store(Word word, std::uint64_t value, std::memory_order order, Site site);
std::uint64_t exchange(Word word, std::uint64_t value, std::memory_order order, Site site);
std::uint64_t add(Word word, std::uint64_t value, std::memory_order order, Site site);
bool compare_exchange(Word word, std::uint64_t& expected, std::uint64_t value, std::memory_order order,
                      std::memory_order on_failure, Site site);
void fence(std::memory_order order, Site site);

}  // namespace checker
