#pragma once

#include <span>

namespace sidewire {

// What follows the command's name. A null pointer follows the last, as in argv.
using Arguments = std::span<char*>;

// Each returns the exit status, and throws Error with ErrorClass::arg for a wrong command line.
int run_command(Arguments arguments);
int env_command(Arguments arguments);
int info_command(Arguments arguments);
int bench_command(Arguments arguments);

}  // namespace sidewire
