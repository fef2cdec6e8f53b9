// sidewire run and sidewire env

#include <getopt.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <iostream>

#include "device/error.hpp"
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

}  // namespace

int run_command(Arguments arguments) {
    const HostEntry& host = take_host(arguments);
    if (arguments.empty()) fail(ErrorClass::arg, "run needs a program");
    enable(host);
    execvp(arguments[0], arguments.data());
    const int error = errno;
    std::cerr << text("sidewire: cannot run ", arguments[0], ": ", std::strerror(error), '\n');
    return error == ENOENT ? not_found : cannot_execute;
}

int env_command(Arguments arguments) {
    if (arguments.size() > 1) fail(ErrorClass::arg, "env takes at most one host");
    for (const char* name : enable(arguments.empty() ? host_of_launcher() : host_named(arguments[0])))
        std::cout << "export " << name << '=' << shell_word(std::getenv(name)) << '\n';
    return EXIT_SUCCESS;
}

}  // namespace sidewire
