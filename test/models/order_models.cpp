#include "model.hpp"
// The checked source comes after the instruments.
#include "onesided/order/store_order.hpp"
#include "onesided/sync/signaller.hpp"

namespace checker {
namespace {

using namespace sidewire;

enum class Read : std::uint8_t { get, get_among_threads, load };

// Two ranks each put, flush, and read the other's word, and at least one must see the other's put. The flag
// in store_order belongs to one process, so the second rank has a fence of its own. The second round finds
// the flag as the first left it.
template <Read read>
class FlushThenRead : public Program {
public:
    FlushThenRead() { store_order::unfenced = false; }

    void run(int thread) override {
        for (Round& round : rounds_) {
            if (thread == 0) {
                store_order::after_store();
                round.words[0].write(1);
                store_order::at_flush(read == Read::load);
                if (read != Read::load) store_order::before_read(read == Read::get_among_threads);
                if (round.words[1].read() != 0) ++round.seen;
            } else if (thread == 1) {
                round.words[1].write(1);
                std::atomic_thread_fence(std::memory_order_seq_cst);
                if (round.words[0].read() != 0) ++round.seen;
            } else if (read == Read::get_among_threads) {
                store_order::before_read(true);
            }
        }
    }
    void finish() override {
        for (const Round& round : rounds_) require(round.seen > 0);
    }

private:
    struct Round {
        std::array<Racy, 2> words;
        int seen = 0;
    };
    std::array<Round, 2> rounds_;
};

// One rank puts data, flushes, and puts a flag. Another gets the flag, flushes locally, and overwrites the
// data.
class DataThenFlag : public Program {
public:
    void run(int thread) override {
        if (thread == 0) {
            data_.increment();
            store_order::at_flush(false);
            flag_.write(1);
        } else if (thread == 1) {
            spin_until([&] { return flag_.read() != 0; });
            store_order::at_local_flush();
            data_.increment();
        }
    }

private:
    Plain data_;
    Racy flag_;
};

// Two origins write and signal, as MPI_Win_complete does, and the target waits for both.
class WriteThenSignal : public Program {
public:
    void run(int thread) override {
        if (thread < 2) {
            data_[thread].increment();
            signaller_.signal(0, Signals::completes());
        } else {
            signaller_.await(Signals::completes(), 2, {});
            for (const Plain& data : data_) require(data.read() == 1);
        }
    }

private:
    Control control_{};
    Targets targets_{{&control_, Striping::for_size(1)}};
    Order order_;
    Signaller signaller_{targets_, order_};
    std::array<Plain, 2> data_;
};

}  // namespace

std::vector<Model> order_models() {
    using enum Access;
    const Weakening no_full_fence{"fence", fence, std::memory_order_acq_rel};
    return {
        {"flush then get", make<FlushThenRead<Read::get>>, 5000, {no_full_fence}},
        {"flush then get among threads", make<FlushThenRead<Read::get_among_threads>>, 5000, {no_full_fence}},
        {"flush then load", make<FlushThenRead<Read::load>>, 5000, {no_full_fence}},
        {"data then flag",
         make<DataThenFlag>,
         2000,
         {{store_order::fence_can_wait ? "at_flush" : "fence", fence}, {"at_local_flush", fence}}},
        {"signal", make<WriteThenSignal>, 2000, {{"signal", update}, {"reached", load}}},
    };
}

}  // namespace checker
