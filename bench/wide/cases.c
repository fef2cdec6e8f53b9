// Announces each case and bounds its time, so that a run that dies can be taken up after that case.
//
//   BENCH_FROM      the number of the first case to run
//   BENCH_CASES     a shell pattern for the names to run
//   BENCH_PATIENCE  the seconds that a case may take
//   BENCH_LIMITS    if set, the plain loops are timed too
#include <fnmatch.h>
#include <stdarg.h>
#include <unistd.h>

#include "wide.h"

static char name[96];
static int number = -1;

static int setting(const char* variable) {
    const char* text = getenv(variable);
    return text ? (int)strtol(text, NULL, 10) : 0;
}

// What follows a case gets the same random numbers whether or not that case ran.
static void reseed(void) { srand(seed * 1000 + number + 2); }

bool begin_case(const char* format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(name, sizeof name, format, arguments);
    va_end(arguments);
    number++;
    reseed();
    const char* pattern = getenv("BENCH_CASES");
    if (number < setting("BENCH_FROM") || (pattern && fnmatch(pattern, name, 0) != 0)) return false;
    pace = (Pace){.round_seconds = 0.001, .enough_seconds = 0.012};
    note("begun", number);
    alarm(setting("BENCH_PATIENCE"));
    return true;
}

void note(const char* what, double value) {
    if (rank == 0) printf("%s %s %.1f\n", what, name, value);
    fflush(stdout);
}

void time_limit(Step step) {
    if (getenv("BENCH_LIMITS")) note("limit", time_steps(step, FIRST_RANK) * 1e9);
}

void end_case(double seconds, bool right) {
    report(name, seconds, right);
    alarm(3 * setting("BENCH_PATIENCE"));
    reseed();
}
