#pragma once

// The device's interface for one-sided communication. Every call throws Error for a bad argument or a wrong
// epoch, and has then changed nothing.

#include <span>

#include "base/counters.hpp"
#include "device/bootstrap.hpp"
#include "onesided/access.hpp"
#include "onesided/sync/fence.hpp"
#include "onesided/sync/locks.hpp"
#include "onesided/sync/pscw.hpp"

namespace sidewire {

enum class Flavour : std::uint8_t { create, allocate, shared, dynamic };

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
    void access_vector(int rank, const IoVector& vector);

    void attach(void* base, Bytes size);
    void detach(const void* base);

    // An epoch that is not `checked` has MPI_MODE_NOCHECK.
    void fence(bool epoch_follows) { fence_.fence(epoch_follows); }
    void post(std::span<const int> origins, bool checked) { pscw_.post(origins, checked); }
    void start(std::span<const int> targets, bool checked) { pscw_.start(targets, checked); }
    void complete();
    void wait() { pscw_.wait(); }
    bool test() { return pscw_.test(); }
    void lock(int rank, LockMode mode, bool checked) { locks_.lock(rank, mode, checked); }
    void unlock(int rank);
    void lock_all(bool checked) { locks_.lock_all(checked); }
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
    void* base() const { return targets_.exposure.base; }
    const WindowSpec& spec() const { return spec_; }
    const Team& team() const { return targets_.team(); }

private:
    class Builder;

    Window(Engine& engine, std::shared_ptr<const Team> team, const WindowSpec& spec);
    Target& open_target(int rank);
    void note_pointer();
    void finish_flush(Completion completion);
    void pace();
    void make_progress();

    // Messages may reach these until targets_ is gone.
    Arena::Block memory_;
    std::unique_ptr<void, void (*)(void*)> private_memory_{nullptr,
                                                           std::free};  // where no neighbour needs it
    std::vector<ArenaView::Hold> holds_;                                // on neighbours' memory
    Arena::Block control_;
    std::optional<RegionWriter> regions_;

    Targets targets_;
    AccessEpochs epochs_;
    Pacer pacer_;
    Order order_{targets_};
    Access access_{targets_, order_, epochs_};
    Locks locks_{targets_, order_, epochs_};
    Fence fence_{targets_, order_, epochs_};
    Pscw pscw_{targets_, order_, epochs_};

    WindowSpec spec_;
    int calls_per_poll_ = 0;                 // at most
    std::atomic<int> calls_since_yield_{0};  // orders nothing
    std::atomic<bool> gave_pointer_{false};  // likewise
};

}  // namespace sidewire

#include "onesided/window_inline.hpp"
