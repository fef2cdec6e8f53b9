#pragma once

// Room for the posts that do not fit a cell. A process's communicators share a pool of it, so what they take
// follows the calls in flight, and not the number of communicators.

#include <array>
#include <deque>
#include <mutex>
#include <span>

#include "device/memory/arena.hpp"

namespace sidewire {

class SharedSegments;
using SequenceNumber = std::uint64_t;

// Lent in order, and comes back in order.
class PostArea {
public:
    static constexpr std::size_t most_posts = 64;

    // Null if the posts numbered `floor` and up, which may be unread, leave no room.
    std::byte* take(SequenceNumber number, Bytes bytes, SequenceNumber floor);
    Bytes unused(SequenceNumber floor);
    SequenceNumber oldest() const { return loans_[returned_ % loans_.size()].number; }
    SequenceNumber newest() const { return loans_[(lent_ - 1) % loans_.size()].number; }
    Place place_of(const std::byte* post) const { return place_ + (post - start_); }
    std::span<std::byte> free_ahead() const {
        return {start_ + position_, static_cast<std::size_t>(bytes_ - std::max(position_, lent_bytes_))};
    }

    // Between calls. The pool may then give it to others, once its posts have been read.
    void set_aside(const SharedSegments& user) { idle_user_.store(&user, std::memory_order_release); }
    bool take_back(const SharedSegments& user) {
        const SharedSegments* expected = &user;
        return idle_user_.compare_exchange_strong(expected, nullptr, std::memory_order_acquire);
    }

private:
    friend class PostAreaPool;
    struct Loan {
        SequenceNumber number;
        Bytes bytes;
    };

    std::atomic<const SharedSegments*> idle_user_{nullptr};  // hands over all the rest
    bool free_ = true;                                       // guarded by the pool's mutex
    Arena::Block memory_;
    std::byte* start_ = nullptr;
    Place place_ = nowhere;
    Bytes bytes_ = 0;
    Bytes position_ = 0;
    Bytes lent_bytes_ = 0;
    std::size_t lent_ = 0;
    std::size_t returned_ = 0;
    std::array<Loan, most_posts> loans_{};
};

// Thread-safe. Its areas last as long as it does, though their memory need not.
class PostAreaPool {
public:
    explicit PostAreaPool(Arena& arena) : arena_(arena) {}

    // The one that `user` has set aside, or an empty one. Throws if there is no memory.
    PostArea& take(const SharedSegments& user, Bytes bytes);
    // For shared segments that are going away: their areas that others may still read, to be given back
    // later.
    std::vector<PostArea*> detach(const SharedSegments& user);
    void give_back(std::span<PostArea* const> areas);

private:
    void reclaim();

    Arena& arena_;
    std::mutex mutex_;
    std::deque<PostArea> areas_;
};

}  // namespace sidewire
