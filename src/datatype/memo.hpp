#pragma once

#include <algorithm>
#include <bit>
#include <memory>

#include "datatype/layout.hpp"

namespace sidewire {

// A short description of a layout, in its maker's own words.
class MemoKey {
public:
    static constexpr std::size_t capacity = 40;

    // The caller keeps within the capacity.
    void add(std::int64_t word) {
        words_[size_++] = word;
        mix_ = std::rotl(mix_, 13) + static_cast<std::uint64_t>(word);
    }
    std::span<const std::int64_t> words() const { return {words_.data(), size_}; }
    std::uint64_t hash() const { return mix_ * 0x9e3779b97f4a7c15U; }

private:
    std::size_t size_ = 0;
    std::uint64_t mix_ = 0;
    std::array<std::int64_t, capacity> words_;
};

// The layouts of the descriptions that one thread used last, so that a shape seen before costs no
// lock, no allocation and no write to shared memory.
class LayoutMemo {
public:
    struct Entry {
        std::uint64_t hash = 0;
        LayoutRef layout;
        std::vector<std::int64_t> words;
        std::uint64_t hits = 0;  // for the owner to count
    };

    // Each `Owner` has a memo of its own in each thread.
    template <class Owner>
    static LayoutMemo& local() {
        // A plain pointer needs no guard, and stays readable in handlers that run at exit.
        static constinit thread_local LayoutMemo* memo = nullptr;
        if (memo == nullptr) [[unlikely]] {
            static thread_local const std::unique_ptr<LayoutMemo*, Discard> owner(&memo);
            memo = new LayoutMemo;
        }
        return *memo;
    }

    Entry* find(const MemoKey& key) {
        for (Entry& entry : set_of(key)) {
            if (entry.hash == key.hash() && same(entry.words, key.words())) return &entry;
        }
        return nullptr;
    }

    const Layout& insert(const MemoKey& key, LayoutRef layout) {
        Entry entry{key.hash(), std::move(layout), {key.words().begin(), key.words().end()}};
        Set& set = set_of(key);
        if (set.back().layout) retired_[retirements_++ % retired_.size()] = std::move(set.back().layout);
        std::shift_right(set.begin(), set.end(), 1);
        set.front() = std::move(entry);
        return *set.front().layout;
    }

private:
    static constexpr int set_bits = 8;
    using Set = std::array<Entry, 4>;

    struct Discard {
        void operator()(LayoutMemo** memo) const { delete std::exchange(*memo, nullptr); }
    };

    // Word by word: the key has just been stored that way, and wider loads would wait for the stores.
    static bool same(std::span<const std::int64_t> a, std::span<const std::int64_t> b) {
        return std::equal(a.begin(), a.end(), b.begin(), b.end(), std::equal_to{});
    }

    Set& set_of(const MemoKey& key) { return sets_[key.hash() >> (64 - set_bits)]; }

    std::array<Set, 1U << set_bits> sets_;
    // Callers use what they found without a reference, so an evicted layout outlives eight more insertions.
    std::array<LayoutRef, 8> retired_;
    std::size_t retirements_ = 0;
};

}  // namespace sidewire
