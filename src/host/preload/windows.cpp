// Making and freeing windows, and their names, groups, hints and handles.

#include "host/preload/windows.hpp"

#include "host/preload/served_window.hpp"

namespace sidewire {
namespace {

// Freed slots are used again oldest first, and only when many wait, so that a stale handle is noticed.
class Slots {
public:
    std::size_t take() {
        if (freed_.size() < kept_free && used_ < most_windows) return used_++;
        if (freed_.empty()) fail(ErrorClass::no_mem, "a process can have ", most_windows, " windows at once");
        const std::size_t slot = freed_.front();
        freed_.pop_front();
        return slot;
    }
    void give_back(std::size_t slot) { freed_.push_back(slot); }
    bool any_taken() const { return freed_.size() < used_; }

private:
    static constexpr std::size_t kept_free = 256;
    std::size_t used_ = 0;
    std::deque<std::size_t> freed_;
};
Slots& slots = *new Slots;  // outlives the destructors that finalize MPI

MPI_Win add_window(std::unique_ptr<ServedWindow> served) {
    const std::lock_guard guard(properties_mutex);
    const std::size_t slot = slots.take();
    served->handle = handle_of(first_handle + 2 * slot);
    served->window.name_by(served->handle);
    served_windows[slot] = served.release();
    return served_windows[slot]->handle;
}

void destroy(ServedWindow* served) {
    const std::unique_ptr<ServedWindow> owner(served);
    drop_errhandler(*served);
    const std::lock_guard guard(properties_mutex);
    served_windows[slot_of(served->handle)] = nullptr;
    slots.give_back(slot_of(served->handle));
}

// `base` is the memory to expose, or where to store the address of what is allocated.
template <class Hosts>
int create(int flavor, void* base, MPI_Aint size, MPI_Aint disp_unit, MPI_Info info, MPI_Comm comm,
           MPI_Win* win, Hosts hosts) {
    const bool allocates = flavor == MPI_WIN_FLAVOR_ALLOCATE || flavor == MPI_WIN_FLAVOR_SHARED;
    if (!active()) return hosts();
    bool declined = false;
    const int code = guarded(comm, [&] {
        output(win) = MPI_WIN_NULL;
        if (allocates) output(static_cast<void**>(base)) = nullptr;
        const WindowSpec spec{flavour_of(flavor), allocates ? nullptr : base, size, disp_unit};
        std::optional<HostWindow> window = HostWindow::create(comm, info, spec);
        declined = !window;
        if (declined) return;
        if (allocates) *static_cast<void**>(base) = window->window().base();
        HintValues hints = hints_in_use(info, window->window());
        *win = add_window(std::unique_ptr<ServedWindow>(new ServedWindow{
            std::move(*window), std::move(hints), size, static_cast<int>(disp_unit), flavor}));
    });
    return declined ? hosts() : code;
}

template <class Unit>
void query(ServedWindow& served, int rank, MPI_Aint* size, Unit* disp_unit, void* base) {
    const Window::Memory memory = served.window.shared_query(rank);
    output(size) = memory.size;
    output(disp_unit) = static_cast<Unit>(memory.disp_unit);
    output(static_cast<void**>(base)) = memory.base;
}

HintValues hints_of(const ServedWindow& served) {
    const std::lock_guard guard(properties_mutex);
    return served.hints;
}

}  // namespace

bool has_served_windows() {
    const std::lock_guard guard(properties_mutex);
    return slots.any_taken();
}

int raise_freed_window() {
    return guarded(MPI_COMM_WORLD, [] { fail(ErrorClass::win, "the window has been freed"); });
}

// Each of these has a large-count twin, which differs in the type of the displacement unit.
#define SIDEWIRE_CREATION(Name, flavor, Unit)                                                     \
    SIDEWIRE_ENTRY(int, Name, MPI_Aint size, Unit unit, MPI_Info info, MPI_Comm comm, void* base, \
                   MPI_Win* win) {                                                                \
        return create(flavor, base, size, unit, info, comm, win,                                  \
                      [&] { return host_##Name(size, unit, info, comm, base, win); });            \
    }
#define SIDEWIRE_WINDOW_CALLS(suffix, Unit)                                                        \
    SIDEWIRE_CREATION(Win_allocate##suffix, MPI_WIN_FLAVOR_ALLOCATE, Unit)                         \
    SIDEWIRE_CREATION(Win_allocate_shared##suffix, MPI_WIN_FLAVOR_SHARED, Unit)                    \
    SIDEWIRE_ENTRY(int, Win_create##suffix, void* base, MPI_Aint size, Unit unit, MPI_Info info,   \
                   MPI_Comm comm, MPI_Win* win) {                                                  \
        return create(MPI_WIN_FLAVOR_CREATE, base, size, unit, info, comm, win,                    \
                      [&] { return host_Win_create##suffix(base, size, unit, info, comm, win); }); \
    }                                                                                              \
    SIDEWIRE_ENTRY(int, Win_shared_query##suffix, MPI_Win win, int rank, MPI_Aint* size,           \
                   std::add_pointer_t<Unit> unit, void* base) {                                    \
        return on(                                                                                 \
            win, [&](ServedWindow& served) { query(served, rank, size, unit, base); },             \
            [&] { return host_Win_shared_query##suffix(win, rank, size, unit, base); });           \
    }
SIDEWIRE_WINDOW_CALLS(, int)
SIDEWIRE_WINDOW_CALLS(_c, MPI_Aint)

SIDEWIRE_ENTRY(int, Win_create_dynamic, MPI_Info info, MPI_Comm comm, MPI_Win* win) {
    return create(MPI_WIN_FLAVOR_DYNAMIC, nullptr, 0, 1, info, comm, win,
                  [&] { return host_Win_create_dynamic(info, comm, win); });
}

SIDEWIRE_ENTRY(int, Win_free, MPI_Win* win) {
    if (win == nullptr || !is_ours(*win)) return host_Win_free(win);
    ServedWindow* served = find_window(*win);
    if (served == nullptr) return raise_freed_window();
    int code = delete_attributes(*served);
    if (code == MPI_SUCCESS) code = served->window.guarded([&] { served->window.close(); });
    if (code != MPI_SUCCESS) return raise_error({.win = *win}, code);
    destroy(served);
    *win = MPI_WIN_NULL;
    return MPI_SUCCESS;
}

SIDEWIRE_ENTRY(int, Win_attach, MPI_Win win, void* base, MPI_Aint size) {
    return on(
        win, [&](ServedWindow& served) { served.window.window().attach(base, size); },
        [&] { return host_Win_attach(win, base, size); });
}

SIDEWIRE_ENTRY(int, Win_detach, MPI_Win win, const void* base) {
    return on(
        win, [&](ServedWindow& served) { served.window.window().detach(base); },
        [&] { return host_Win_detach(win, base); });
}

// A union is the one way to get another reference to a group.
SIDEWIRE_ENTRY(int, Win_get_group, MPI_Win win, MPI_Group* group) {
    const auto ours = [&](ServedWindow& served) {
        check_host(PMPI_Group_union(served.window.group(), MPI_GROUP_EMPTY, &output(group)));
    };
    return on(win, ours, [&] { return host_Win_get_group(win, group); });
}

SIDEWIRE_ENTRY(int, Win_set_name, MPI_Win win, const char* name) {
    const auto ours = [&](ServedWindow& served) {
        if (name == nullptr) fail(ErrorClass::arg, "the name is null");
        const std::lock_guard guard(properties_mutex);
        served.name = std::string_view(name).substr(0, MPI_MAX_OBJECT_NAME - 1);
    };
    return on(win, ours, [&] { return host_Win_set_name(win, name); });
}

SIDEWIRE_ENTRY(int, Win_get_name, MPI_Win win, char* name, int* length) {
    const auto ours = [&](ServedWindow& served) {
        const std::lock_guard guard(properties_mutex);
        output(length) = static_cast<int>(served.name.size());
        std::copy_n(served.name.c_str(), *length + 1, &output(name));
    };
    return on(win, ours, [&] { return host_Win_get_name(win, name, length); });
}

SIDEWIRE_ENTRY(int, Win_set_info, MPI_Win win, MPI_Info info) {
    const auto ours = [&](ServedWindow& served) {
        HintValues hints = hints_of(served);
        change_hints(info, hints);
        const std::lock_guard guard(properties_mutex);
        served.hints = std::move(hints);
    };
    return on(win, ours, [&] { return host_Win_set_info(win, info); });
}

SIDEWIRE_ENTRY(int, Win_get_info, MPI_Win win, MPI_Info* info) {
    const auto ours = [&](ServedWindow& served) {
        const HintValues hints = hints_of(served);
        check_host(PMPI_Info_create(&output(info)));
        for (std::size_t hint = 0; hint < hints.size(); ++hint)
            if (!hints[hint].empty())
                check_host(PMPI_Info_set(*info, window_hints[hint].key, hints[hint].c_str()));
    };
    return on(win, ours, [&] { return host_Win_get_info(win, info); });
}

#define SIDEWIRE_CONVERSIONS(To, From)                                                  \
    SIDEWIRE_ENTRY(FortranInt, To, MPI_Win win) {                                       \
        return is_ours(win) ? static_cast<FortranInt>(number_of(win)) : host_##To(win); \
    }                                                                                   \
    SIDEWIRE_ENTRY(MPI_Win, From, FortranInt win) {                                     \
        return is_ours(handle_of(win)) ? handle_of(win) : host_##From(win);             \
    }
SIDEWIRE_CONVERSIONS(Win_c2f, Win_f2c)
SIDEWIRE_CONVERSIONS(Win_toint, Win_fromint)

}  // namespace sidewire
