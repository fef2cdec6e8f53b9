#!/usr/bin/env python3
"""With the library preloaded, a process finds the MPI names that it finds without, and no others."""

import re
import sys
from pathlib import Path

from cases import exported_names, output, run, run_cases
from hosted import HERE, HOST, LAUNCH, LOAD_LATE, LOADER, SERVED, SHARED, WRAPPERS, compiled, compiled_by

NAMES = [name for name in exported_names(LOADER) if "mpi" in name.lower()]
PROBE = [str(HERE / "probe.c"), "-DNAMES=" + " ".join(f"N({name})" for name in NAMES), "-Wl,--no-as-needed"]
OFF = ["env", f"LD_PRELOAD={LOADER}", "SIDEWIRE_DEVICE=off"]


def found_alike(*command: str | Path) -> list[str]:
    unaided = output(*command).splitlines()
    for wrapper in (WRAPPERS[1], OFF):
        aided = output(*wrapper, *command).splitlines()
        assert aided == unaided, set(aided) ^ set(unaided)
    return unaided


def a_process_without_mpi_finds_none() -> None:
    assert not found_alike(compiled_by(["gcc"], "probe", *PROBE))
    assert not found_alike(*LOAD_LATE, compiled_by(["gcc"], "probe.so", *PROBE, *SHARED))


def a_program_finds_those_of_its_host() -> None:
    assert "weak MPI_Put" in found_alike(compiled("probe", *PROBE))


def a_library_that_is_loaded_late_finds_those_of_its_host() -> None:
    assert "weak MPI_Put" in found_alike(*LOAD_LATE, compiled("probe.so", *PROBE, *SHARED))


def a_fortran_program_finds_its_hosts_spellings() -> None:
    probe = compiled_by(HOST.compilers["fortran"], "probe", *PROBE, *HOST.libraries["fortran"])
    assert "weak mpi_win_get_attr_" in found_alike(probe)


def a_serial_stand_in_gets_its_calls() -> None:
    for style in ("gnu", "sysv"):
        library = compiled_by(["gcc"], "libsolver.so", HERE / "stand_in.c", f"-Wl,--hash-style={style}", *SHARED)
        assert found_alike(*LOAD_LATE, library) == ["42 by the stand-in"]
    assert found_alike(compiled_by(["gcc"], "solver", library)) == ["42 by the stand-in"]


def a_private_stand_in_may_share_a_process_with_the_host() -> None:
    solver = compiled_by(["gcc"], "libsolver.so", HERE / "stand_in.c", *SHARED)
    program = compiled("program.so", HERE / "program.c", *SHARED)
    script = "import ctypes, sys; sys.exit(any(ctypes.CDLL(library).main() for library in sys.argv[1:]))"
    # Open MPI 4 makes itself global as it starts, and then takes a later stand-in's calls even unaided.
    for order in [[solver, program], *([[program, solver]] if HOST.name != "ompi4" else [])]:
        lines = output(*WRAPPERS[1], sys.executable, "-c", script, *order).splitlines()
        assert sorted(lines) == [SERVED.strip(), "42 by the stand-in"]


def deep_binding_leads_to_sidewire() -> None:
    script = "import ctypes, os, sys; sys.exit(ctypes.CDLL(sys.argv[1], os.RTLD_DEEPBIND).main())"
    program = compiled("program.so", HERE / "program.c", *SHARED)
    assert output(*WRAPPERS[1], sys.executable, "-c", script, program) == SERVED


def a_large_count_call_that_the_host_lacks_is_narrowed() -> None:
    library = compiled("large_counts.so", HERE / "large_counts.c", *SHARED)
    for wrapper, result in [(WRAPPERS[1], SERVED), (WRAPPERS[2], SERVED), (OFF, "42 by the host\n")]:
        done = run(*LAUNCH, *wrapper, *LOAD_LATE, library)
        assert done.returncode == 0 and done.stdout == result, done
        assert re.search(r"sidewire: .* no MPI_Put_c, and 4294967297 is too large", done.stderr), done


def dlsym_on_a_host_that_is_loaded_late_leads_to_sidewire() -> None:
    script = """if True:
        import ctypes, sys
        library = ctypes.CDLL(sys.argv[1])
        names = ("MPI_Init", "MPI_Win_fence", "PMPI_Win_fence")
        sys.exit(any(ctypes.cast(getattr(library, name), ctypes.c_void_p).value !=
                     ctypes.cast(getattr(ctypes.CDLL(None), "P" + name.lstrip("P")), ctypes.c_void_p).value
                     for name in names))"""
    output(*WRAPPERS[1], sys.executable, "-c", script, compiled("program.so", HERE / "program.c", *SHARED))


if __name__ == "__main__":
    run_cases(a_process_without_mpi_finds_none, a_program_finds_those_of_its_host,
              a_library_that_is_loaded_late_finds_those_of_its_host, a_serial_stand_in_gets_its_calls,
              a_private_stand_in_may_share_a_process_with_the_host, deep_binding_leads_to_sidewire,
              dlsym_on_a_host_that_is_loaded_late_leads_to_sidewire,
              *([a_fortran_program_finds_its_hosts_spellings] if "fortran" in HOST.compilers else []),
              *([a_large_count_call_that_the_host_lacks_is_narrowed] if HOST.abi == "openmpi" else []))
