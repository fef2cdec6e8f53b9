#pragma once

#include <pthread.h>

#include <algorithm>
#include <bit>
#include <memory>

#include "datatype/layout.hpp"

namespace sidewire {

// The layouts of the descriptions that one thread used last, so that a shape seen before costs no
// lock, no allocation and no write to shared memory. A description is read where it lies: it has
// size() words, and each(visit) passes them in order.
class LayoutMemo {
public:
    struct Entry {
        std::uint64_t hash = 0;
        LayoutRef layout;
        std::vector<std::int64_t> words;
    };

    // Each `Owner` has a memo of its own in each thread.
    template <class Owner>
    static LayoutMemo& local() {
        static constinit thread_local LayoutMemo* memo = nullptr;
        if (memo == nullptr) [[unlikely]]
            make<Owner>(memo);
        return *memo;
    }

    template <class Description>
    [[gnu::always_inline]] Entry* find(const Description& description) {
        const std::uint64_t hash = hash_of(description);
        for (Entry& entry : set_of(hash)) {
            if (entry.hash != hash || std::ssize(entry.words) != description.size()) continue;
            std::int64_t difference = 0;
            const std::int64_t* known = entry.words.data();
            description.each([&](std::int64_t word) { difference |= word ^ *known++; });
            if (difference == 0) return &entry;
        }
        return nullptr;
    }

    template <class Description>
    const Layout& insert(const Description& description, LayoutRef layout) {
        Entry entry{hash_of(description), std::move(layout), {}};
        entry.words.reserve(description.size());
        description.each([&](std::int64_t word) { entry.words.push_back(word); });
        Set& set = set_of(entry.hash);
        if (set.back().layout) retire(std::move(set.back().layout));
        std::shift_right(set.begin(), set.end(), 1);
        set.front() = std::move(entry);
        return *set.front().layout;
    }

    // Keeps a layout alive for eight more insertions or retirements, and no longer.
    const Layout& retire(LayoutRef layout) {
        return *(retired_[retirements_++ % retired_.size()] = std::move(layout));
    }

private:
    static constexpr int set_bits = 8;
    using Set = std::array<Entry, 4>;

    // Unlike a thread_local object's destructor, a key's does not run before the exit handlers, and runs
    // again if another destructor has made an MPI call since.
    template <class Owner>
    [[gnu::cold, gnu::noinline]] static void make(LayoutMemo*& memo) {
        static pthread_key_t key;
        static const bool keyed = pthread_key_create(&key, discard) == 0;
        memo = new LayoutMemo;
        if (keyed) pthread_setspecific(key, static_cast<void*>(&memo));
    }

    static void discard(void* memo) { delete std::exchange(*static_cast<LayoutMemo**>(memo), nullptr); }

    template <class Description>
    [[gnu::always_inline]] static std::uint64_t hash_of(const Description& description) {
        std::uint64_t mix = 0;
        description.each([&](std::int64_t word) { mix = std::rotl(mix, 13) + word; });
        return mix * 0x9e3779b97f4a7c15U;
    }

    Set& set_of(std::uint64_t hash) { return sets_[hash >> (64 - set_bits)]; }

    std::array<Set, 1U << set_bits> sets_;
    // Callers use what they found without a reference, so an evicted layout cannot die at once.
    std::array<LayoutRef, 8> retired_;
    std::size_t retirements_ = 0;
};

}  // namespace sidewire
