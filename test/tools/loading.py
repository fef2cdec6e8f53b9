#!/usr/bin/env python3
"""However a program comes by its MPI library, the right way into that is found."""

import re
from pathlib import Path

from cases import SIDEWIRE, output, run, run_cases
from hosted import AFTER_ENV, HERE, HOST, LAUNCH, LOAD_LATE, SERVED, SHARED, WRAPPERS, compiled


def program() -> Path:
    return compiled("program", HERE / "program.c")


def a_script_may_start_the_program() -> None:
    for wrapper in WRAPPERS:
        assert output(*LAUNCH, *wrapper, "sh", "-c", 'true && "$0"', program()) == SERVED


def an_interpreter_may_load_mpi_late_and_privately() -> None:
    library = compiled("program.so", HERE / "program.c", *SHARED)
    for wrapper in WRAPPERS:
        assert output(*LAUNCH, *wrapper, *LOAD_LATE, library) == SERVED


def the_exports_work_in_front_of_the_launcher() -> None:
    job = [*AFTER_ENV, *LAUNCH]
    assert output(*job, program()) == SERVED
    assert output(*job, SIDEWIRE, "run", program()) == SERVED
    assert output(*job, "env", "SIDEWIRE_DEVICE=off", program()) == "42 by the host\n"


def a_profiler_sees_its_calls_once() -> None:
    library = compiled("libprofiler.so", HERE / "profiler.c", *SHARED)
    for profiler in (HERE / "profiler.c", library):
        profiled = compiled("profiled", HERE / "program.c", profiler)
        assert output(*LAUNCH, *WRAPPERS[-1], profiled) == f"the profiler saw a put\n{SERVED}"


def a_profiler_may_find_the_next_definition_by_hand() -> None:
    library = compiled("libprofiler.so", HERE / "profiler.c", "-DBY_HAND", *SHARED)
    profiled = compiled("profiled", HERE / "program.c", library)
    assert output(*LAUNCH, *WRAPPERS[-1], profiled) == f"the profiler saw a put\n{SERVED}"


def the_wrong_abi_is_an_error_that_names_the_right_one() -> None:
    done = run(SIDEWIRE, "run", "--host", "mpich" if HOST.abi == "openmpi" else "openmpi", program())
    assert done.returncode == 1 and re.fullmatch(rf"sidewire: .* use libsidewire-{HOST.abi}\.so.*\n", done.stderr), done


def the_components_refuse_another_series() -> None:
    done = run(*LAUNCH, SIDEWIRE, "run", "--host", "openmpi4", program())
    assert done.returncode == 1 and re.search(r"^sidewire: .*--host openmpi\b", done.stderr, re.MULTILINE), done


if __name__ == "__main__":
    run_cases(a_script_may_start_the_program, an_interpreter_may_load_mpi_late_and_privately,
              the_exports_work_in_front_of_the_launcher, a_profiler_sees_its_calls_once,
              a_profiler_may_find_the_next_definition_by_hand, the_wrong_abi_is_an_error_that_names_the_right_one,
              *([the_components_refuse_another_series] if HOST.name == "ompi5" else []))
