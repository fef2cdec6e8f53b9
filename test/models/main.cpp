// Runs each model as it is, and under each of its weakenings. An argument multiplies the executions.

#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string>

#include "model.hpp"

namespace checker {
namespace {

// A search ends at its first failure, so a long one costs nothing unless the test fails.
constexpr int executions_when_weakened = 200000;

// Its own exit status, so that a crash is not taken for a failure that the checker found.
constexpr int refuted = 3;

int search(const Model& model, int executions, const Weakening* weakening) {
    std::fflush(stdout);
    const pid_t child = fork();
    if (child == 0) _exit(holds(model.make, executions, weakening) ? 0 : refuted);
    int status = 0;
    return child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

std::string describe(const Weakening& weakening) {
    const char* const accesses[] = {"loads", "stores", "updates", "fences"};
    const char* const orders[] = {"relaxed", "consume", "acquire", "release", "acq_rel", "seq_cst"};
    return std::string(" fails with ") + orders[static_cast<int>(weakening.order)] + " " +
           accesses[static_cast<int>(weakening.access)] + " in " + weakening.function;
}

bool report(bool passed, const std::string& name) {
    std::printf("%s %s\n", passed ? "PASS" : "FAIL", name.c_str());
    return passed;
}

bool check(const Model& model, int effort) {
    if (!report(search(model, effort * model.executions, nullptr) == 0, model.name)) return false;
    bool passed = true;
    for (const Weakening& weakening : model.weakenings)
        passed &= report(search(model, executions_when_weakened, &weakening) == refuted,
                         model.name + describe(weakening));
    return passed;
}

}  // namespace
}  // namespace checker

int main(int argc, char** argv) {
    using namespace checker;
    const int effort = argc > 1 ? std::max(1, std::atoi(argv[1])) : 1;
    bool passed = true;
    for (const auto& models : {ring_models(), lock_models(), region_models(), order_models()})
        for (const Model& model : models) passed &= check(model, effort);
    return passed ? 0 : 1;
}
