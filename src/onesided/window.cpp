#include "onesided/window.hpp"

namespace sidewire {
namespace {

template <Verb verb>
void access_each(Window& window, int rank, const IoVector& vector) {
    for (Count piece = 0; piece < vector.count(); ++piece) {
        Operation operation{
            verb,    vector.op,   Operation::nothing(), Operation::nothing(), vector.piece_at(nullptr),
            nullptr, vector.scale};
        (verb == Verb::get ? operation.result : operation.origin) = vector.piece_at(vector.local(piece));
        window.access<verb>(rank, vector.disps[piece], operation);
    }
}

}  // namespace

Window::Window(Engine& engine, std::shared_ptr<const Team> team, const WindowSpec& spec)
    : targets_(engine, std::move(team)), epochs_(engine.device().host().threads), spec_(spec) {
    if (spec.flavour == Flavour::shared) note_pointer();
}

Window::~Window() {
    if (gave_pointer_) --targets_.engine().windows_with_pointers();
}

void Window::close() {
    epochs_.require_none("free the window");
    if (pscw_.posted()) fail(ErrorClass::rma_sync, "cannot free the window before MPI_Win_wait");
    order_.drain();
    fence_.synchronise();
}

void Window::access_vector(int rank, const IoVector& vector) {
    open_target(rank);
    if (vector.bytes == 0 || vector.count() == 0) return;
    if (!allows(vector.op, vector.element))
        fail(ErrorClass::op, name(vector.op), " is not defined for ", name(vector.element));
    if (access_.takes_as_list(vector)) return access_.issue_list(rank, vector);
    for (Count piece = 0; piece < vector.count(); ++piece)
        access_.check_range(rank, vector.disps[piece], vector.piece_at(nullptr));
    if (vector.verb == Verb::put) return access_each<Verb::put>(*this, rank, vector);
    if (vector.verb == Verb::get) return access_each<Verb::get>(*this, rank, vector);
    access_each<Verb::accumulate>(*this, rank, vector);
}

void Window::attach(void* base, Bytes size) {
    if (!regions_) fail(ErrorClass::rma_flavor, "only a dynamic window can attach memory");
    Bytes end = 0;
    if (size < 0 || __builtin_add_overflow(reinterpret_cast<Bytes>(base), size, &end))
        fail(ErrorClass::size, "cannot attach ", size, " bytes at ", base);
    if (!regions_->attach(reinterpret_cast<Bytes>(base), size))
        fail(ErrorClass::rma_attach, "the ", size, " bytes at ", base,
             " overlap memory that is attached already");
}

void Window::detach(const void* base) {
    if (!regions_) fail(ErrorClass::rma_flavor, "only a dynamic window can detach memory");
    if (!regions_->detach(reinterpret_cast<Bytes>(base)))
        fail(ErrorClass::rma_attach, "no attached region starts at ", base);
    if (!team().has_remote()) return;
    Device::Guard guard = targets_.device().lock();
    wait_until(targets_.device(), guard, {&team(), team().rank()}, [&] {
        return targets_.engine().rdma().try_retire(targets_.id(), reinterpret_cast<Bytes>(base));
    });
}

void Window::complete() {
    pscw_.complete();
    pace();
}

void Window::unlock(int rank) {
    locks_.unlock(rank);
    finish_flush(Completion::remote);
    order_.report_failure();
}

void Window::unlock_all() {
    locks_.unlock_all();
    finish_flush(Completion::remote);
    order_.report_failure();
}

// Programs spin on this while they wait for a rank's operation, or for a rank that needs this core.
void Window::sync() {
    Device& device = targets_.device();
    if (order_.has_work(Completion::local)) order_.complete_all(Completion::local);
    if (device.oversubscribed())
        device.progress_with_host();
    else if (device.serving())
        device.progress();
    store_order::fence();
    pace();
}

// A rank that is busy with its own memory looks for requests more often while it finds some.
void Window::make_progress() {
    Device& device = targets_.device();
    const int gap = pacer_.gap();
    const bool found = device.serving() && device.progress();
    pacer_.restart(std::min(device.host_progress().pace(gap), found ? 0 : calls_per_poll_));
    if (!device.oversubscribed()) return;
    const int calls = calls_since_yield_.load(std::memory_order_relaxed) + gap + 1;
    calls_since_yield_.store(calls > calls_per_poll_ ? 0 : calls, std::memory_order_relaxed);
    if (calls > calls_per_poll_) sched_yield();
}

void Window::note_pointer() {
    if (!gave_pointer_.exchange(true, std::memory_order_relaxed)) ++targets_.engine().windows_with_pointers();
}

Bytes Window::size_of(int rank) {
    const Target& of = targets_.checked(rank);
    targets_.unit_of(rank);
    return of.size;
}

Window::Memory Window::memory_of(int rank) {
    const Target& of = targets_.checked(rank);
    const Bytes unit = targets_.unit_of(rank);
    // An empty part has an address only as a position among contiguous ones. Programs test the others for
    // null.
    if (of.memory == nullptr || (of.size == 0 && !(spec_.flavour == Flavour::shared && spec_.contiguous)))
        return {nullptr, 0, unit};
    note_pointer();
    return {of.memory, of.size, unit};
}

}  // namespace sidewire
