#include "device/ucx/ucx_library.hpp"

#include <dlfcn.h>

#include <array>
#include <filesystem>

#include "base/error.hpp"
#include "base/loaded_libraries.hpp"
#include "base/signals.hpp"
#include "config.h"

namespace sidewire {
namespace {

constexpr const char* library_name = "libucp.so.0";

// Parts of UCX outlast a host's plug-in that was unloaded, and a host's own UCX lies beside its libmpi.
std::filesystem::path library_path() {
    for (const char* relative : {"libucp.so", "libucs.so", "libmpi"}) {
        const auto loaded = loaded_library(relative);
        if (loaded && exists(loaded->parent_path() / library_name))
            return loaded->parent_path() / library_name;
    }
    return std::filesystem::path(SIDEWIRE_UCX_LIBDIR) / library_name;
}

// UCX's constructors take SIGHUP and the fault signals, which belong to the program.
void* open_keeping_signals(const char* path) {
    const SignalsBlocked blocked;
    std::array<struct sigaction, SIGSYS + 1> before{};
    for (int signal = 1; signal <= SIGSYS; ++signal) sigaction(signal, nullptr, &before[signal]);
    void* library = dlopen(path, RTLD_NOW | RTLD_NODELETE);
    for (int signal = 1; signal <= SIGSYS; ++signal) {
        struct sigaction after {};
        sigaction(signal, nullptr, &after);
        if (after.sa_handler != before[signal].sa_handler) sigaction(signal, &before[signal], nullptr);
    }
    return library;
}

UcxLibrary load() {
    void* library = open_keeping_signals(library_path().c_str());
    if (library == nullptr) fail(ErrorClass::other, "ranks on other nodes need UCX: ", dlerror());
    const auto find = [&](const char* name) {
        void* function = dlsym(library, name);
        if (function == nullptr) fail(ErrorClass::other, "this UCX is too old: it lacks ", name);
        return function;
    };
#define SIDEWIRE_FIND(name) \
    reinterpret_cast<decltype(&::name)>(find(#name)),  // NOLINT(bugprone-macro-parentheses)
    return UcxLibrary{SIDEWIRE_UCX_FUNCTIONS(SIDEWIRE_FIND)};
#undef SIDEWIRE_FIND
}

}  // namespace

const UcxLibrary& ucx() {
    static const UcxLibrary library = load();
    return library;
}

}  // namespace sidewire
