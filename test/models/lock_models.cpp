#include "model.hpp"
// The checked source comes after the instruments.
#include "onesided/target/node_lock.hpp"
#include "onesided/target/range_lock.hpp"

namespace checker {
namespace {

using namespace sidewire;

template <class Lock>
class MutualExclusion : public Program {
public:
    void run(int /*thread*/) override {
        for (int round = 0; round < 2; ++round) {
            const std::lock_guard guard(lock_);
            count_.increment();
        }
    }
    void finish() override { require(count_.read() == 6); }

private:
    Lock lock_;
    Plain count_;
};

LockMode draw_mode() { return choose(2) == 0 ? LockMode::shared : LockMode::exclusive; }

void enter(EpochLock& lock, LockMode mode) {
    const EpochLock::Ticket ticket = lock.enqueue(mode);
    spin_until([&] { return lock.may_enter(mode, ticket); });
}

void use(Plain& data, LockMode mode) {
    if (mode == LockMode::exclusive)
        data.increment();
    else
        data.read();
}

class ReadersAndWriters : public Program {
public:
    void run(int /*thread*/) override {
        for (int round = 0; round < 2; ++round) {
            const LockMode mode = draw_mode();
            enter(lock_, mode);
            use(data_, mode);
            lock_.leave(mode);
        }
    }

private:
    EpochLock lock_;
    Plain data_;
};

// The steps are in the order in which Locks takes them, with chance in place of its clock.
class LockAllAndWriters : public Program {
public:
    void run(int /*thread*/) override {
        for (int round = 0; round < 2; ++round)
            choose(2) == 0 ? read_all() : lock_one(choose(2), draw_mode());
    }

private:
    void lock_one(int rank, LockMode mode) {
        TargetLock& target = targets_[rank];
        const bool writer = mode == LockMode::exclusive;
        if (writer) node_.expect_writer();
        enter(target.queue, mode);
        if (writer && !node_.admits_writer()) {
            node_.stand_back(target);
            spin_until([&] { return node_.try_resume(target); });
        }
        use(data_[rank], mode);
        target.queue.leave(mode);
    }

    bool try_lock_all() {
        node_.announce();
        if (!node_.had_writer()) return true;
        for (const TargetLock& target : targets_)
            for (; !NodeLock::is_clear(target); yield())
                if (choose(4) == 0) return node_.withdraw(), false;
        return true;
    }

    void read_all() {
        spin_until([&] { return try_lock_all(); });
        for (const Plain& data : data_) data.read();
        node_.withdraw();
    }

    NodeLock node_{};
    std::array<TargetLock, 2> targets_{};
    std::array<Plain, 2> data_;
};

class TwoStripes : public Program {
protected:
    static constexpr Bytes stripe_bytes = 256;

    Protection stripes(int first, int last) {
        return {
            locks_, Striping::for_size(2 * stripe_bytes), {first * stripe_bytes, (last + 1) * stripe_bytes}};
    }

private:
    RangeLocks locks_{};
};

class NarrowAndWideAccumulates : public TwoStripes {
public:
    void run(int /*thread*/) override {
        for (int round = 0; round < 2; ++round) {
            const int first = choose(2), last = std::max(first, choose(2));
            const RangeGuard guard(stripes(first, last));
            for (int stripe = first; stripe <= last; ++stripe) data_[stripe].increment();
        }
    }

private:
    std::array<Plain, 2> data_;
};

// Writers keep two words of the first stripe equal, and a reader that takes no lock must find them so.
class ReadsWithoutTheLock : public TwoStripes {
public:
    void run(int thread) override {
        const Protection protection = stripes(0, choose(2));
        if (thread == 0) {
            bool equal = false;
            atomically(protection, true, [&] { equal = words_[0].read() == words_[1].read(); });
            require(equal);
        } else {
            const RangeGuard guard(protection);
            for (Racy& word : words_) word.write(thread);
        }
    }

private:
    std::array<Racy, 2> words_;
};

}  // namespace

std::vector<Model> lock_models() {
    using enum Access;
    constexpr auto acquire = std::memory_order_acquire, acq_rel = std::memory_order_acq_rel;
    return {
        {"spin lock", make<MutualExclusion<SpinLock>>, 5000, {{"try_lock", update}, {"unlock", store}}},
        {"polite lock", make<MutualExclusion<PoliteLock>>, 5000, {{"try_lock", update}, {"unlock", store}}},
        {"epoch lock",
         make<ReadersAndWriters>,
         10000,
         {{"may_enter", load}, {"leave", store}, {"leave", update}}},
        {"node lock",
         make<LockAllAndWriters>,
         30000,
         {{"enqueue", update, acq_rel},
          {"has_writer", load, acquire},
          {"expect_writer", store, std::memory_order_release},
          {"had_writer", load, acquire},
          {"announce", update, acq_rel},
          {"admits_writer", load, acquire},
          {"stand_back", store},
          {"try_resume", store, std::memory_order_release},
          {"is_clear", load, acquire},
          {"withdraw", update}}},
        {"range lock",
         make<NarrowAndWideAccumulates>,
         20000,
         {{"try_lock", update, acq_rel},
          {"is_claimed", load, acquire},
          {"claim", update, acq_rel},
          {"held", load, acquire},
          {"unlock", store},
          {"~RangeGuard", update}}},
        {"reads without the range lock",
         make<ReadsWithoutTheLock>,
         30000,
         {{"version_of", load},
          {"atomically", fence},
          {"RangeGuard", fence},
          {"unlock", store},
          {"~RangeGuard", update}}},
    };
}

}  // namespace checker
