#pragma once

#include <mpi.h>

#include <string>

#include "base/interface.hpp"

namespace sidewire {

int host_class(ErrorClass kind);

// Throws unless a call to the host succeeded.
void check_host(int code);

// Not every host checks this.
inline void check_count(Count count) {
    if (count < 0) fail(ErrorClass::count, "a count cannot be ", count);
}

// The exception that is being handled, as an Error.
Error current_error() noexcept;

// A code of the error's class, for which MPI_Error_string gives `where` and the error's message.
int error_code(const Error& error, const std::string& where) noexcept;
// That text, or nothing for a code of the host's.
std::string message_of(int code);
// Once the host has ended. If a session starts it again, the codes mean nothing to it.
void forget_error_codes();

}  // namespace sidewire
