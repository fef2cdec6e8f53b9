#pragma once

#include <mpi.h>

#include <memory>
#include <span>
#include <string>
#include <vector>

namespace sidewire {

// One command of a spawn, behind env(1), which gives it variables under any launcher.
class SpawnCommand {
public:
    // Null if the program cannot be found from here, which is then for the host to try, or to report.
    static std::unique_ptr<SpawnCommand> wrap(const char* program, char** arguments, MPI_Info info,
                                              std::span<const std::string> variables);
    SpawnCommand() = default;
    SpawnCommand(const SpawnCommand&) = delete;
    ~SpawnCommand();

    char* program() { return env_.data(); }
    char** arguments() { return pointers_.data(); }
    MPI_Info info() const { return info_; }

private:
    std::string env_ = "/usr/bin/env";
    std::vector<std::string> words_;
    std::vector<char*> pointers_;
    MPI_Info info_ = MPI_INFO_NULL;
};

}  // namespace sidewire
