#include "host/preload/spawn_command.hpp"

#include <unistd.h>

#include <array>
#include <filesystem>
#include <optional>

#include "host/common/errors.hpp"

namespace sidewire {
namespace {

namespace fs = std::filesystem;

// As it was typed, unlike a hint.
std::string value_of(MPI_Info info, const char* key) {
    std::array<char, MPI_MAX_INFO_VAL + 1> value{};
    int found = 0;
    if (info != MPI_INFO_NULL) check_host(PMPI_Info_get(info, key, MPI_MAX_INFO_VAL, value.data(), &found));
    return value.data();
}

bool is_program(const fs::path& file) {
    std::error_code ignored;
    return fs::is_regular_file(file, ignored) && access(file.c_str(), X_OK) == 0;
}

// The name under which env finds what the launcher would.
std::optional<std::string> locate(const std::string& name, MPI_Info info) {
    const fs::path folder = value_of(info, "wdir");
    if (const std::string path = value_of(info, "path"); !path.empty() && is_program(folder / path / name))
        return fs::path(path) / name;
    if (name.find('/') != std::string::npos)
        return is_program(folder / name) ? std::optional(name) : std::nullopt;
    const char* search = std::getenv("PATH");
    std::istringstream places(search != nullptr ? search : "");
    for (std::string place; std::getline(places, place, ':');)
        if (is_program(folder / place / name)) return name;
    return is_program(folder / name) ? std::optional("./" + name) : std::nullopt;
}

}  // namespace

std::unique_ptr<SpawnCommand> SpawnCommand::wrap(const char* program, char** arguments, MPI_Info info,
                                                 std::span<const std::string> variables) {
    auto command = std::make_unique<SpawnCommand>();
    if (program == nullptr || !is_program(command->env_)) return nullptr;
    // With these, Open MPI would copy env to the other nodes, or the child never calls MPI.
    for (const char* key : {"ompi_preload_binary", "PMIX_PRELOAD_BIN", "ompi_non_mpi"})
        if (!value_of(info, key).empty()) return nullptr;
    const auto name = locate(program, info);
    if (!name || name->find('=') != std::string::npos) return nullptr;  // env would take it for a variable

    command->words_.assign(variables.begin(), variables.end());
    command->words_.push_back(*name);
    for (; arguments != MPI_ARGV_NULL && *arguments != nullptr; ++arguments)
        command->words_.emplace_back(*arguments);
    for (std::string& word : command->words_) command->pointers_.push_back(word.data());
    command->pointers_.push_back(nullptr);
    if (info != MPI_INFO_NULL) check_host(PMPI_Info_dup(info, &command->info_));
    if (!value_of(info, "path").empty()) check_host(PMPI_Info_delete(command->info_, "path"));
    return command;
}

SpawnCommand::~SpawnCommand() {
    if (info_ != MPI_INFO_NULL) PMPI_Info_free(&info_);
}

}  // namespace sidewire
