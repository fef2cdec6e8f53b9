#!/usr/bin/env python3
"""Programs under the sanitizers and valgrind start and work with the library preloaded."""

import shutil
from pathlib import Path

from cases import output, run, run_cases
from hosted import AFTER_ENV, HERE, HOST, LAUNCH, SERVED, WRAPPERS, compiled, compiled_by

ADDRESS = "-fsanitize=address"
WAYS_IN = [WRAPPERS[0], AFTER_ENV]
# The hosts leak, and they would replace the calls that the checkers rely on.
QUIET_HOST = ["env", "ASAN_OPTIONS=detect_leaks=0", "TSAN_OPTIONS=report_bugs=0", "UCX_MEM_EVENTS=n",
              "OMPI_MCA_memory=^patcher"]


def check_overflow(*command: str | Path) -> None:
    for way_in in WAYS_IN:
        output(*way_in, *command)
        assert "heap-buffer-overflow" in run(*way_in, *command, "overflow").stderr


def address_sanitizer_works_without_mpi() -> None:
    program = compiled_by(["gcc", ADDRESS], "overflow", HERE / "overflow.c")
    check_overflow(program)
    check_overflow("env", "ASAN_OPTIONS=detect_leaks=0", program)
    check_overflow(compiled_by(["gcc", ADDRESS], "overflow", HERE / "overflow.c", "-DOWN_OPTIONS"))


def clangs_runtimes_work_too() -> None:
    folder = output("clang", "-print-runtime-dir").strip()
    for runtime in ("-static-libsan", "-shared-libsan"):
        compiler = ["clang", ADDRESS, runtime, f"-Wl,-rpath,{folder}"]
        check_overflow(compiled_by(compiler, "overflow", HERE / "overflow.c"))


def a_sanitized_job_is_served() -> None:
    for option in (ADDRESS, "-fsanitize=thread"):
        program = compiled("program", HERE / "program.c", option)
        # PMIx's shared memory wants an address that ThreadSanitizer has taken.
        assert output(*LAUNCH, *WRAPPERS[0], *QUIET_HOST, program, PMIX_MCA_gds="hash") == SERVED


def a_job_under_valgrind_is_served() -> None:
    program = compiled("program", HERE / "program.c")
    assert output(*WRAPPERS[0], *QUIET_HOST, "valgrind", "--tool=none", program) == SERVED


def clang_has_runtimes() -> bool:
    return bool(shutil.which("clang") and
                list(Path(run("clang", "-print-runtime-dir").stdout.strip()).glob("libclang_rt.asan*.so")))


if __name__ == "__main__":
    run_cases(address_sanitizer_works_without_mpi, a_sanitized_job_is_served,
              *([clangs_runtimes_work_too] if clang_has_runtimes() else []),
              *([a_job_under_valgrind_is_served] if shutil.which("valgrind") and HOST.name == "mpich4" else []))
