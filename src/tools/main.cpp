#include <iostream>

#include "base/error.hpp"
#include "base/version.hpp"
#include "tools/commands.hpp"

namespace sidewire {
namespace {

constexpr int wrong_usage = 2;

constexpr const char* usage = R"(Usage:
  mpiexec -n N sidewire run [--host HOST] PROGRAM [ARGUMENT...]
                            run an MPI program on Sidewire
  sidewire env [HOST]       print the same settings as shell exports
  sidewire info             show what was built, what this machine allows, and the settings
  sidewire bench [--mpicc COMPILER] [LAUNCHER [ARGUMENT...]]
                            time your MPI without and with Sidewire (mpicc, mpiexec -n 2)
  sidewire --version
)";

int dispatch(std::string_view command, Arguments arguments) {
    if (command == "run") return run_command(arguments);
    if (command == "env") return env_command(arguments);
    if (command == "info") return info_command(arguments);
    if (command == "bench") return bench_command(arguments);
    if (command == "--version") {
        std::cout << "sidewire " << version() << '\n';
    } else if (command == "--help" || command == "-h" || command == "help") {
        std::cout << usage;
    } else {
        fail(ErrorClass::arg, '"', command, "\" is not a command (see sidewire --help)");
    }
    return EXIT_SUCCESS;
}

}  // namespace
}  // namespace sidewire

int main(int count, char** words) try {
    using namespace sidewire;
    if (count < 2) {
        std::cerr << usage;
        return wrong_usage;
    }
    const int status = dispatch(words[1], {words + 2, words + count});
    if (!std::cout.flush()) fail(ErrorClass::other, "cannot write the output");
    return status;
} catch (const std::exception& error) {
    // One write, since many ranks may share the stream.
    std::cerr << sidewire::text("sidewire: ", error.what(), '\n');
    const auto* own = dynamic_cast<const sidewire::Error*>(&error);
    return own != nullptr && own->kind() == sidewire::ErrorClass::arg ? sidewire::wrong_usage : EXIT_FAILURE;
}
