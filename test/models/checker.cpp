#include "checker.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <string_view>
#include <unordered_map>

// Not relacy.hpp, whose macros replace keywords.
#include <relacy/atomic.hpp>
#include <relacy/atomic_fence.hpp>
#include <relacy/backoff.hpp>
#include <relacy/context_base_impl.hpp>
#include <relacy/stdlib/condition_variable.hpp>
#include <relacy/stdlib/event.hpp>
#include <relacy/stdlib/mutex.hpp>
#include <relacy/stdlib/semaphore.hpp>
#include <relacy/var.hpp>

namespace checker {
namespace {

// Relacy replaces these inline. Other files must get both or neither.
[[gnu::used]] void* (*const relacy_new)(std::size_t) = operator new;
[[gnu::used]] void (*const relacy_delete)(void*) = operator delete;

constexpr int thread_count = 3;
MakeProgram make_program;
const Weakening* weakened;

rl::debug_info info(Site site) { return {site.function, site.file, static_cast<unsigned>(site.line)}; }

rl::memory_order order_at(Site site, Access access, std::memory_order order) {
    const std::string_view name(site.function,
                                std::strcspn(site.function, "<"));  // less a template's arguments
    if (weakened != nullptr && weakened->access == access && name == weakened->function)
        order = weakened->order;
    switch (order) {
        case std::memory_order_relaxed: return rl::mo_relaxed;
        case std::memory_order_consume:
        case std::memory_order_acquire: return rl::mo_acquire;
        case std::memory_order_release: return rl::mo_release;
        case std::memory_order_acq_rel: return rl::mo_acq_rel;
        default: return rl::mo_seq_cst;
    }
}

// One atomic object. Its history has to begin before the threads do, when its address and first value are
// unknown. So the history is of differences from that value.
struct Location {
    rl::atomic<std::uint64_t> difference{0};
    std::uint64_t first = 0;
    Word word{};

    // The memory itself has the latest value, for whoever copies it.
    void write_through() const {
        const std::uint64_t latest = first + difference.debug_value();
        std::memcpy(word.address, &latest, word.bytes);
    }
};

class Execution : public rl::test_suite<Execution, thread_count> {
public:
    static inline Execution* current;

    void before() {
        current = this;
        program_ = make_program();
    }
    void thread(unsigned index) { program_->run(static_cast<int>(index)); }
    void after() {
        program_->finish();
        program_.reset();
        for (const auto& [address, history] : plain_) rl::ctx().var_dtor(history);
    }

    Location& atomic_at(Word word) {
        Location*& location = atomic_[word.address];
        if (location == nullptr) {
            location = &locations_.at(atomic_.size() - 1);
            location->word = word;
            std::memcpy(&location->first, word.address, word.bytes);
        }
        return *location;
    }
    const Location* atomic_if_any(const void* address) const {
        const auto found = atomic_.find(address);
        return found == atomic_.end() ? nullptr : found->second;
    }

    void access_plain(const void* address, std::size_t bytes, bool changes, Site site) {
        constexpr std::size_t grain = 8;
        rl::context& context = rl::ctx();
        const auto begin = reinterpret_cast<std::uintptr_t>(address);
        for (std::uintptr_t at = begin / grain; at * grain < begin + bytes; ++at) {
            rl::var_data*& history = plain_[at];
            if (history == nullptr) history = context.var_ctor();
            if (!(changes ? history->store(*context.threadx_) : history->load(*context.threadx_)))
                context.fail_test("", rl::test_result_data_race, info(site));
        }
    }

private:
    std::array<Location, 128> locations_;
    std::map<const void*, Location*> atomic_;
    std::unordered_map<std::uintptr_t, rl::var_data*> plain_;
    std::unique_ptr<Program> program_;
};

template <class Change>
std::uint64_t update(Word word, Change change) {
    Location& location = Execution::current->atomic_at(word);
    const std::uint64_t before = location.first + change(location);
    location.write_through();
    return before;
}

}  // namespace

bool holds(MakeProgram make, int executions, const Weakening* weakening) {
    make_program = make;
    weakened = weakening;
    std::ostream silence(nullptr);
    rl::test_params params;
    params.iteration_count = executions;
    params.execution_depth_limit = 50000;
    params.progress_stream = &silence;
    params.output_stream = weakening == nullptr ? &std::cerr : &silence;
    rl::ostringstream state;
    const auto search = [&](bool again) {
        return rl::run_test<Execution, rl::random_scheduler<thread_count>>(params, state, again);
    };
    if (search(false) == rl::test_result_success) return true;
    if (weakening == nullptr) {
        params.initial_state = state.str();
        params.collect_history = true;
        search(true);
    }
    return false;
}

void require(bool condition, Site site) {
    if (!condition) rl::ctx().fail_test("", rl::test_result_user_assert_failed, info(site));
}
int choose(int limit) { return static_cast<int>(rl::rand(limit)); }
void yield() { rl::yield(1, info(Site::here())); }

void reads(const void* address, std::size_t bytes, Site site) {
    Execution::current->access_plain(address, bytes, false, site);
}
void writes(const void* address, std::size_t bytes, Site site) {
    Execution::current->access_plain(address, bytes, true, site);
}

// The atomic objects among the bytes reach other threads as relaxed stores would.
void copy(void* to, const void* from, std::size_t bytes, Site site) {
    reads(from, bytes, site);
    writes(to, bytes, site);
    const auto* source = static_cast<const std::byte*>(from);
    for (std::size_t at = 0; at < bytes; at += sizeof(std::uint32_t)) {
        const Location* original = Execution::current->atomic_if_any(source + at);
        if (original == nullptr) continue;
        store({static_cast<std::byte*>(to) + at, original->word.bytes},
              original->first + original->difference.debug_value(), std::memory_order_relaxed, site);
    }
    std::memcpy(to, from, bytes);
}

std::uint64_t load(Word word, std::memory_order order, Site site) {
    const Location& location = Execution::current->atomic_at(word);
    return location.first + location.difference.load(order_at(site, Access::load, order), info(site));
}

void store(Word word, std::uint64_t value, std::memory_order order, Site site) {
    Location& location = Execution::current->atomic_at(word);
    location.difference.store(value - location.first, order_at(site, Access::store, order), info(site));
    location.write_through();
}

std::uint64_t exchange(Word word, std::uint64_t value, std::memory_order order, Site site) {
    return update(word, [&](Location& location) {
        return location.difference.exchange(value - location.first, order_at(site, Access::update, order),
                                            info(site));
    });
}

std::uint64_t add(Word word, std::uint64_t value, std::memory_order order, Site site) {
    return update(word, [&](Location& location) {
        return location.difference.fetch_add(value, order_at(site, Access::update, order), info(site));
    });
}

bool compare_exchange(Word word, std::uint64_t& expected, std::uint64_t value, std::memory_order order,
                      std::memory_order on_failure, Site site) {
    const rl::memory_order on_success = order_at(site, Access::update, order);
    const rl::memory_order otherwise = std::min(order_at(site, Access::load, on_failure),
                                                on_success == rl::mo_seq_cst ? on_success : rl::mo_relaxed);
    bool swapped = false;
    expected = update(word, [&](Location& location) {
        std::uint64_t seen = expected - location.first;
        swapped = location.difference.compare_exchange_weak(seen, value - location.first, on_success,
                                                            info(site), otherwise, info(site));
        return seen;
    });
    return swapped;
}

void fence(std::memory_order order, Site site) {
    const rl::memory_order kept = order_at(site, Access::fence, order);
    if (kept != rl::mo_relaxed) rl::atomic_thread_fence(kept, info(site));
}

}  // namespace checker
