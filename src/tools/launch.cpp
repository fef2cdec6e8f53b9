// sidewire run, env and bench

#include <getopt.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <iostream>

#include "base/error.hpp"
#include "tools/commands.hpp"
#include "tools/hosts.hpp"

namespace sidewire {
namespace {

// As a shell reports a program that it cannot start.
constexpr int cannot_execute = 126;
constexpr int not_found = 127;

std::string shell_word(std::string_view value) {
    std::string word = "'";
    for (const char letter : value) word += letter == '\'' ? "'\\''" : std::string(1, letter);
    return word + "'";
}

// Takes the options off the front, and leaves the program's own words untouched.
const HostEntry& take_host(Arguments& arguments) {
    const HostEntry* host = &host_of_launcher();
    optind = 1;
    opterr = 0;
    const std::array options{option{"host", required_argument, nullptr, 'h'}, option{}};
    char** words = arguments.data() - 1;
    for (int found = 0;
         (found = getopt_long(arguments.size() + 1, words, "+", options.data(), nullptr)) != -1;) {
        if (found != 'h') fail(ErrorClass::arg, "the only option of run is --host HOST");
        host = &host_named(optarg);
    }
    arguments = arguments.subspan(optind - 1);
    return *host;
}

int execute(char** words) {
    execvp(words[0], words);
    const int error = errno;
    std::cerr << text("sidewire: cannot run ", words[0], ": ", std::strerror(error), '\n');
    return error == ENOENT ? not_found : cannot_execute;
}

}  // namespace

int run_command(Arguments arguments) {
    const HostEntry& host = take_host(arguments);
    if (arguments.empty()) fail(ErrorClass::arg, "run needs a program");
    enable(host);
    return execute(arguments.data());
}

int bench_command(Arguments arguments) {
    std::string script = data_folder() / "bench";
    std::string command = own_path();
    std::vector<char*> words{script.data(), command.data()};
    words.insert(words.end(), arguments.begin(), arguments.end());
    words.push_back(nullptr);
    return execute(words.data());
}

int env_command(Arguments arguments) {
    if (arguments.size() > 1) fail(ErrorClass::arg, "env takes at most one host");
    for (const char* name : enable(arguments.empty() ? host_of_launcher() : host_named(arguments[0])))
        std::cout << "export " << name << '=' << shell_word(std::getenv(name)) << '\n';
    return EXIT_SUCCESS;
}

}  // namespace sidewire
