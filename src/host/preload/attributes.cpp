// Attributes of served windows. Keys are the host's, so that they work on its windows too.

#include <map>

#include "host/preload/served_window.hpp"

namespace sidewire {
namespace {

using FortranDeleter = void(FortranInt* win, FortranInt* key, MPI_Aint* value, MPI_Aint* state,
                            FortranInt* code);
// How MPICH's C++ bindings call a C++ deleter. The value is a pointer if its kind is zero.
using DeleterProxy = int(MPI_Win_delete_attr_function* deleter, MPI_Win win, int key, int kind, void* value,
                         void* state);

// The host's number stays taken until the program has freed the key and its last attribute.
struct Key {
    int number;
    MPI_Win_delete_attr_function* c_deleter = nullptr;
    DeleterProxy* proxy = nullptr;
    FortranDeleter* fortran_deleter = nullptr;
    MPI_Aint state = 0;

    explicit Key(int number) : number(number) {}
    Key(const Key&) = delete;
    ~Key();
};

auto& keys = *new std::map<int, std::shared_ptr<Key>>;  // outlives the destructors that finalize MPI

}  // namespace

struct Attribute {
    std::shared_ptr<Key> key;
    MPI_Aint value;
    bool from_fortran;

    // C sees the address of an integer that Fortran has set.
    void* for_c() { return from_fortran ? &value : reinterpret_cast<void*>(value); }
};

namespace {

// Some hosts' Fortran calls pass through C first, so that a key is noted twice.
void note_key(int number, MPI_Win_delete_attr_function* c_deleter, FortranDeleter* fortran_deleter,
              MPI_Aint state) {
    const std::lock_guard guard(properties_mutex);
    std::shared_ptr<Key>& key = keys[number];
    if (!key) key = std::make_shared<Key>(number);
    key->c_deleter = c_deleter;
    key->fortran_deleter = fortran_deleter;
    key->state = state;
}

int note_c_key(int number, MPI_Win_delete_attr_function* deleter, void* state) {
    return guarded(MPI_COMM_WORLD,
                   [&] { note_key(number, deleter, nullptr, reinterpret_cast<MPI_Aint>(state)); });
}

std::shared_ptr<Key> key_numbered(int number) {
    const std::lock_guard guard(properties_mutex);
    const auto found = keys.find(number);
    if (found == keys.end()) fail(ErrorClass::keyval, number, " is no key that the program made for windows");
    return found->second;
}

// Null if it is not set; throws if there is no such key.
std::shared_ptr<Attribute> find_attribute(ServedWindow& served, int number) {
    {
        const std::lock_guard guard(properties_mutex);
        for (const auto& attribute : served.attributes)
            if (attribute->key->number == number) return attribute;
    }
    key_numbered(number);
    return nullptr;
}

int call_deleter(MPI_Win win, Attribute& attribute) {
    const Key& key = *attribute.key;
    if (key.c_deleter != nullptr) {
        void* state = reinterpret_cast<void*>(key.state);
        return key.proxy != nullptr ? key.proxy(key.c_deleter, win, key.number, 0, attribute.for_c(), state)
                                    : key.c_deleter(win, key.number, attribute.for_c(), state);
    }
    auto handle = static_cast<FortranInt>(number_of(win));
    FortranInt number = key.number;
    MPI_Aint value = attribute.value;
    MPI_Aint state = key.state;
    FortranInt code = MPI_SUCCESS;
    if (key.fortran_deleter != nullptr) key.fortran_deleter(&handle, &number, &value, &state, &code);
    return code;
}

// An attribute stays if its callback fails.
int remove(ServedWindow& served, const std::shared_ptr<Attribute>& attribute) {
    if (!attribute) return MPI_SUCCESS;
    const int code = call_deleter(served.handle, *attribute);
    const std::lock_guard guard(properties_mutex);
    if (code == MPI_SUCCESS) std::erase(served.attributes, attribute);
    return code;
}

int set_attribute(ServedWindow& served, int number, MPI_Aint value, bool from_fortran) {
    auto attribute = std::make_shared<Attribute>(Attribute{key_numbered(number), value, from_fortran});
    const int code = remove(served, find_attribute(served, number));
    const std::lock_guard guard(properties_mutex);
    if (code == MPI_SUCCESS) served.attributes.push_back(attribute);
    return code;
}

// As `on`, for a change that returns the code of the program's callback.
template <class Change, class Hosts>
int change(MPI_Win win, Change ours, Hosts hosts) {
    int callback_code = MPI_SUCCESS;
    const int code = on(
        win, [&](ServedWindow& served) { callback_code = ours(served); }, hosts);
    return callback_code == MPI_SUCCESS ? code : raise_error({.win = win}, callback_code);
}

struct Value {
    void* for_c;
    MPI_Aint for_fortran;
};

std::optional<Value> value_of(ServedWindow& served, int number) {
    if (names_key(number, MPI_WIN_BASE)) {
        void* base = served.flavor == MPI_WIN_FLAVOR_DYNAMIC ? MPI_BOTTOM : served.window.window().base();
        return Value{base, reinterpret_cast<MPI_Aint>(base)};
    }
    if (names_key(number, MPI_WIN_SIZE)) return Value{&served.size, served.size};
    if (names_key(number, MPI_WIN_DISP_UNIT)) return Value{&served.disp_unit, served.disp_unit};
    if (names_key(number, MPI_WIN_CREATE_FLAVOR)) return Value{&served.flavor, served.flavor};
    if (names_key(number, MPI_WIN_MODEL)) return Value{&served.model, served.model};
    const std::shared_ptr<Attribute> attribute = find_attribute(served, number);
    return attribute ? std::optional(Value{attribute->for_c(), attribute->value}) : std::nullopt;
}

}  // namespace

int delete_attributes(ServedWindow& served) {
    while (!served.attributes.empty())
        if (const int code = remove(served, std::shared_ptr(served.attributes.back()))) return code;
    return MPI_SUCCESS;
}

SIDEWIRE_ENTRY(int, Win_create_keyval, MPI_Win_copy_attr_function* copier,
               MPI_Win_delete_attr_function* deleter, int* number, void* state) {
    const int code = host_Win_create_keyval(copier, deleter, number, state);
    return code == MPI_SUCCESS ? note_c_key(*number, deleter, state) : code;
}

SIDEWIRE_INTERNAL(int, ompi_cxx_attr_create_keyval_win, void* copier, MPI_Win_delete_attr_function* deleter,
                  int* number, void* state, int flags, void* bindings_state) {
    const int code =
        host_ompi_cxx_attr_create_keyval_win(copier, deleter, number, state, flags, bindings_state);
    return code == MPI_SUCCESS ? note_c_key(*number, deleter, state) : code;
}

SIDEWIRE_INTERNAL(void, MPII_Keyval_set_proxy, int number, void* copier_proxy, DeleterProxy* deleter_proxy) {
    host_MPII_Keyval_set_proxy(number, copier_proxy, deleter_proxy);
    const std::lock_guard guard(properties_mutex);
    if (const auto found = keys.find(number); found != keys.end()) found->second->proxy = deleter_proxy;
}

SIDEWIRE_FORTRAN_ENTRY(win_create_keyval, void* copier, FortranDeleter* deleter, FortranInt* number,
                       MPI_Aint* state, FortranInt* result) {
    int code = call_host_fortran("pmpi_win_create_keyval_", copier, deleter, number, state);
    if (code == MPI_SUCCESS)
        code = guarded(MPI_COMM_WORLD, [&] { note_key(*number, nullptr, deleter, *state); });
    return_to_fortran(result, code);
}

SIDEWIRE_ENTRY(int, Win_free_keyval, int* number) {
    std::unique_lock guard(properties_mutex);
    const auto key = keys.extract(number != nullptr ? *number : MPI_KEYVAL_INVALID);
    guard.unlock();
    if (key.empty()) return host_Win_free_keyval(number);
    *number = MPI_KEYVAL_INVALID;
    return MPI_SUCCESS;
}

Key::~Key() { host_Win_free_keyval(&number); }

SIDEWIRE_ENTRY(int, Win_set_attr, MPI_Win win, int number, void* value) {
    const auto ours = [&](ServedWindow& served) {
        return set_attribute(served, number, reinterpret_cast<MPI_Aint>(value), false);
    };
    return change(win, ours, [&] { return host_Win_set_attr(win, number, value); });
}

SIDEWIRE_FORTRAN_ENTRY(win_set_attr, FortranInt* win, FortranInt* number, MPI_Aint* value,
                       FortranInt* result) {
    const auto ours = [&](ServedWindow& served) { return set_attribute(served, *number, *value, true); };
    const auto hosts = [&] { return call_host_fortran("pmpi_win_set_attr_", win, number, value); };
    return_to_fortran(result, change(handle_of(*win), ours, hosts));
}

SIDEWIRE_ENTRY(int, Win_get_attr, MPI_Win win, int number, void* place, int* found) {
    const auto ours = [&](ServedWindow& served) {
        const std::optional<Value> value = value_of(served, number);
        output(found) = value ? 1 : 0;
        if (value) output(static_cast<void**>(place)) = value->for_c;
    };
    return on(win, ours, [&] { return host_Win_get_attr(win, number, place, found); });
}

SIDEWIRE_FORTRAN_ENTRY(win_get_attr, FortranInt* win, FortranInt* number, MPI_Aint* place, FortranInt* found,
                       FortranInt* result) {
    const auto ours = [&](ServedWindow& served) {
        const std::optional<Value> value = value_of(served, *number);
        *found = value ? 1 : 0;
        if (value) *place = value->for_fortran;
    };
    const auto hosts = [&] { return call_host_fortran("pmpi_win_get_attr_", win, number, place, found); };
    return_to_fortran(result, on(handle_of(*win), ours, hosts));
}

SIDEWIRE_ENTRY(int, Win_delete_attr, MPI_Win win, int number) {
    const auto ours = [&](ServedWindow& served) { return remove(served, find_attribute(served, number)); };
    return change(win, ours, [&] { return host_Win_delete_attr(win, number); });
}

}  // namespace sidewire
