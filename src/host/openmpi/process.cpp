// The device as a whole, for the components' C code.

#include <cstdio>

#include "base/interface.hpp"
#include "host/common/alloc_mem.hpp"
#include "host/common/comm_state.hpp"
#include "host/common/datatypes.hpp"
#include "host/common/hints.hpp"
#include "host/common/runtime.hpp"
#include "host/common/startup.hpp"
#include "host/openmpi/glue.h"

using namespace sidewire;

const char* sidewire_setting_name(size_t row, const char** fallback, const char** help) {
    if (row >= setting_table().size()) return nullptr;
    *fallback = setting_table()[row].fallback;
    *help = setting_table()[row].help;
    return setting_table()[row].name;
}

const char* sidewire_counter_name(size_t row, const char** help) {
    if (row >= counter_table.size()) return nullptr;
    *help = counter_table[row].help;
    return counter_table[row].name;
}

const char* sidewire_hint_key(size_t row) {
    return row < window_hints.size() ? window_hints[row].key : nullptr;
}

unsigned long long sidewire_counter_value(size_t row) { return counted(static_cast<Counter>(row)); }

void sidewire_start_counting() { counters_on = true; }

bool sidewire_configure(bool threads, char* const* values, void (*host_progress)()) {
    peek_description = sidewire_peek_description;
    return Runtime::configure({threads, host_progress, true, true, open_mpi_messages_per_poll},
                              [&](const Setting& row) -> std::optional<std::string> {
                                  const char* value = values[&row - setting_table().data()];
                                  return value != nullptr ? value : "";
                              });
}

void sidewire_start_job() try { start_job(); } catch (const std::exception& error) {
    // The other ranks cannot be told, and would wait for this one.
    std::fprintf(stderr, "sidewire: cannot start: %s\n", error.what());
    PMPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

bool sidewire::host_vouches_for(MPI_Comm comm) { return sidewire_all_jobs_have_it(comm); }

void sidewire_list_settings(void (*add)(const char* line, void* list), void* list) {
    for (const std::string& line : settings_in_environment()) add(line.c_str(), list);
}

void sidewire_stop() { Runtime::stop(); }

bool sidewire_asks_for_mapped_memory(const char* hints) { return asks_for_mapped_memory(hints); }

void* sidewire_allocate(size_t size, size_t alignment) {
    return allocate_mapped(static_cast<Bytes>(size), static_cast<Bytes>(alignment));
}

void sidewire_release(void* memory) { release_mapped(memory); }
