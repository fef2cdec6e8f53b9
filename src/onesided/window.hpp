#pragma once

// The device's interface for one-sided communication. Every call throws Error for a bad argument or a
// wrong epoch, and has then changed nothing.

#include <span>

#include "device/bootstrap.hpp"
#include "device/counters.hpp"
#include "onesided/messenger.hpp"
#include "onesided/perform.hpp"
#include "onesided/store_order.hpp"

namespace sidewire {

enum class Flavour : std::uint8_t { create, allocate, shared, dynamic };

// How a fence makes sure that the operations before it have been applied. Where ranks need different ones,
// the later in this list serves all.
enum class FenceStyle : std::uint8_t {
    gated,    // see window_fence.cpp
    plain,    // there are no messages, or the barrier's signal follows them to the only other rank
    flushed,  // by their answers
};

struct WindowSpec {
    Flavour flavour;
    void* base = nullptr;  // for Flavour::create
    Bytes size = 0;
    Bytes disp_unit = 1;
    Bytes alignment = cache_line;  // of memory that the device allocates
    bool contiguous = true;        // for Flavour::shared: each rank's part follows the one before
};

class Window {
public:
    // Collective. Fails on all ranks or on none. Null on all if the window must be left to the host,
    // and then `declined` says why.
    static std::unique_ptr<Window> create(Engine& engine, std::shared_ptr<const Team> team,
                                          Bootstrap& bootstrap, const WindowSpec& spec,
                                          std::string& declined);
    // Collective: waits until no rank uses the window. Destruction itself is local.
    void close();
    ~Window();

    // With `wants_request`, returns a request if the result is not there yet: see Device::publish.
    template <Verb verb>
    Request* access(int rank, Bytes disp, Operation operation, bool wants_request = false);

    // Where the origin can check their ranges, a bad piece keeps all from being moved.
    void access_pieces(int rank, const Pieces& pieces);

    void attach(void* base, Bytes size);
    void detach(const void* base);

    void fence(bool epoch_follows);
    void post(std::span<const int> origins, bool checked);
    void start(std::span<const int> targets, bool checked);
    void complete();
    void wait();
    bool test();

    // An epoch that is not `checked` has MPI_MODE_NOCHECK.
    void lock(int rank, LockMode mode, bool checked);
    void unlock(int rank);
    void lock_all(bool checked);
    void unlock_all();
    void flush(int rank, Completion completion);
    void flush_all(Completion completion);
    void sync();

    // A rank's memory as this process can address it: empty where it cannot.
    struct Memory {
        void* base;
        Bytes size;
        Bytes disp_unit;
    };
    Memory memory_of(int rank);
    // Whether it can be addressed or not.
    Bytes size_of(int rank);
    void* base() const { return exposure_.base; }
    const WindowSpec& spec() const { return spec_; }
    const Team& team() const { return *team_; }

private:
    // The access epoch that covers one target, and the one that covers all.
    enum class TargetEpoch : std::uint8_t { none, started, shared, exclusive, unchecked };
    enum class Epoch : std::uint8_t { none, fenced, fence_in_use, locked_all, locked_all_unchecked };

    // Starts as zeros. Epochs are atomic only so that threads may use different targets at once; they order
    // nothing.
    struct Target {
        std::byte* memory;  // if mapped here
        Bytes size;
        Control* control;              // if mapped here
        std::atomic<Bytes> disp_unit;  // for a remote rank, 0 until the first access; publishes the size
        std::atomic<TargetEpoch> epoch;
        bool direct;  // no operation on it needs a message
        Striping striping;
        std::uint32_t posts_used;
        Bytes address;                // of a neighbour's memory, in its own process
        std::atomic<Remote*> remote;  // from the first message; publishes it
    };
    // By rank.
    struct Parts {
        Progressions ids;
        Progressions sizes;       // if any rank is remote
        Progressions disp_units;  // likewise
    };
    class Builder;

    Window(Engine& engine, std::shared_ptr<const Team> team, const WindowSpec& spec);

    Target& target(int rank);
    Target& open_target(int rank);
    // Comes before any use of a target's size.
    Bytes unit_of(int rank);
    [[gnu::cold]] Bytes describe_remote(int rank);
    Remote& connect(int rank);
    Epoch epoch() const { return epoch_.load(std::memory_order_relaxed); }
    void enter(Epoch epoch) { epoch_.store(epoch, std::memory_order_relaxed); }
    bool locked_all() const { return epoch() >= Epoch::locked_all; }
    bool locked(const Target& target) const;
    Device::Guard guard_epochs() { return threads_ ? Device::Guard(epoch_lock_) : Device::Guard(); }
    Remote& remote(int rank);

    void begin_fence_epoch(int rank);
    void order_direct(Op op) const;
    // `path` counts operations, and the counter after it their bytes.
    [[gnu::cold]] static void count_operation(Counter path, Bytes bytes, const Layout& layout);
    static void count_operation(Counter path, const Operation& operation);
    template <Verb verb>
    Request* send_plain(int rank, Operation& operation, bool wants_request);
    void check_range(int rank, Bytes disp, Buffer buffer);
    template <Verb verb>
    void access_each(int rank, const Pieces& pieces);
    Range locate(int rank, Bytes disp, Buffer& target, const char* what);
    template <Verb verb>
    Request* access_any(int rank, Bytes disp, Operation& operation, bool wants_request);
    Request* access_dynamic(int rank, Range range, Operation& operation, bool wants_request);
    void access_directly(int rank, Bytes base, Range range, Operation& operation);
    Request* access_indirectly(int rank, const Operation& operation, bool wants_request);
    bool takes_detour(int rank, const Operation& operation);
    bool access_by_cma(int rank, const Operation& operation);

    void require_no_access_epoch(const char* call);
    void signal(int rank, int index);
    void await(int index, std::uint32_t count, const Vigil& vigil);
    bool reached(int index, std::uint32_t count);
    int post_signal_of(int neighbour) const;
    void await_post(int rank, std::uint32_t count);
    void barrier();
    void pass_notices_on(int round, int rank);
    void await_remote_origins();
    void gated_fence();
    void answered_fence();
    void end_active_epoch();

    void acquire(int rank, LockMode mode);
    void pace();
    void make_progress();
    void finish_flush(Completion completion);

    SparseTable<Target> targets_;
    int ranks_;
    std::atomic<Epoch> epoch_{Epoch::none};
    std::atomic<int> locks_held_{0};
    Pacer pacer_;
    std::atomic<int> calls_since_yield_{0};  // orders nothing
    int calls_per_poll_ = 0;                 // at most
    bool threads_;
    PoliteLock epoch_lock_;

    std::atomic<int>& shared_windows_;
    Device& device_;
    std::shared_ptr<const Team> team_;
    WindowSpec spec_;
    Arena::Block memory_;
    std::unique_ptr<void, void (*)(void*)> private_memory_{nullptr,
                                                           std::free};  // where no neighbour needs it
    std::vector<ArenaView::Hold> holds_;                                // on neighbours' memory
    Arena::Block control_;
    std::optional<RegionWriter> regions_;
    Exposure exposure_;
    Messenger messenger_;
    Parts parts_;

    bool started_ = false;
    bool posted_ = false;
    std::vector<int> neighbours_;  // the ranks whose control blocks are mapped here
    std::vector<int> start_group_;
    std::vector<int> post_group_;
    Lookout post_lookout_;  // for a program that spins on MPI_Win_test
    std::uint32_t completes_expected_ = 0;
    std::uint32_t barriers_ = 0;
    std::array<std::uint32_t, 2> arrivals_{};
    std::atomic<bool> detoured_{false};  // in this epoch; the program orders its threads before a fence
    FenceStyle fence_style_ = FenceStyle::plain;
    std::uint64_t fence_key_ = 0;  // sets this window's fences apart from all others
    std::uint32_t epoch_ends_ = 0;
    std::vector<wire::Notice> passed_on_;
    std::vector<int> origins_;
};

}  // namespace sidewire

#include "onesided/window_inline.hpp"
