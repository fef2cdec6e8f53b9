#!/usr/bin/env python3
"""The sidewire command and the installed files, with no MPI job."""

import re
import shutil
import tempfile
from pathlib import Path

from cases import PREFIX, SIDEWIRE, exported_names, output, run, run_cases

PATH_VARIABLE = "OMPI_MCA_mca_base_component_path"


def arguments_pass_untouched() -> None:
    words = ["two words", "", "--host", "-h", "$(false)", "*", "it's"]
    assert output(SIDEWIRE, "run", "printf", "[%s]", *words) == "".join(f"[{word}]" for word in words)


def the_exit_status_is_the_programs() -> None:
    assert run(SIDEWIRE, "run", "--", "sh", "-c", "exit 7").returncode == 7
    assert run(SIDEWIRE, "run", "/no/such/program").returncode == 127
    assert run(SIDEWIRE, "run", "/dev/null").returncode == 126


def a_wrong_command_line_names_its_fault() -> None:
    for words, fault in [(["walk"], "walk"), (["run"], "needs a program"), (["run", "-x", "true"], "--host"),
                         (["env", "lam"], r"lam.*openmpi\|mpich"), (["bench", "--mpicc"], "needs a compiler")]:
        done = run(SIDEWIRE, *words)
        assert done.returncode == 2 and re.search(fault, done.stderr) and not done.stdout, done


def off_changes_nothing() -> None:
    assert output(SIDEWIRE, "run", "env", SIDEWIRE_DEVICE=" Off") == output("env", SIDEWIRE_DEVICE=" Off")
    assert output(SIDEWIRE, "env", SIDEWIRE_DEVICE="off") == ""


def exported(command: str | Path, host: str, variable: str, **env: str) -> str:
    """A variable's value after a shell has read the exports twice."""
    script = 'eval "$("$0" env "$1")" && eval "$("$0" env "$1")" && printenv "$2"'
    return output("sh", "-c", script, command, host, variable, **env).rstrip("\n")


def the_users_own_values_stay() -> None:
    assert exported(SIDEWIRE, " OMPI4", "OMPI_MCA_osc", OMPI_MCA_osc="ucx") == "ucx,sidewire"
    assert exported(SIDEWIRE, "openmpi4", "OMPI_MCA_osc", OMPI_MCA_osc="^ucx") == "sidewire"
    own = "/it's $(false) `false`"
    assert exported(SIDEWIRE, "openmpi4", PATH_VARIABLE, **{PATH_VARIABLE: own}) == f"{PREFIX}/lib/openmpi:{own}"
    checks = exported(SIDEWIRE, "auto", "ASAN_OPTIONS", ASAN_OPTIONS="detect_leaks=0")
    assert checks == "detect_leaks=0:verify_asan_link_order=0"
    preloads = exported(SIDEWIRE, "mpich", "LD_PRELOAD", LD_PRELOAD="libm.so.6")
    assert preloads == f"libm.so.6:{PREFIX}/lib/libsidewire-mpich.so"


def an_installation_can_be_moved() -> None:
    with tempfile.TemporaryDirectory() as folder:
        moved = Path(shutil.copytree(PREFIX, Path(folder) / "moved", symlinks=True, ignore=lambda _, names: [
            name for name in names if name in ("openmpi", "share") or name in ("mpich.so", "openmpi.so")]))
        assert exported(moved / "bin" / "sidewire", "auto", "LD_PRELOAD") == f"{moved}/lib/libsidewire-auto.so"
        done = run(moved / "bin" / "sidewire", "env", "openmpi4")
        assert done.returncode == 1 and "--with-mpi" in done.stderr, done


def a_process_without_mpi_loads_one_small_library() -> None:
    def libraries(*wrapper: str) -> set[str]:
        return set(re.findall(r"/(lib[^/]*\.so[^/\s]*)$", output(*wrapper, "cat", "/proc/self/maps"), re.MULTILINE))
    assert libraries(SIDEWIRE, "run", "--host", "mpich") - libraries() == {"libsidewire-auto.so"}


def only_the_interface_is_exported() -> None:
    allowed = {"libsidewire-auto.so": r"(?i:p?mpi[rxi]?_\w+)|ompi_cxx_\w+|sidewire_host_function"
                                      r"|__gmon_start__|__asan_default_options",
               "sidewire/*.so": r"sidewire_\w+", "openmpi/*.so": r"mca_\w+_sidewire_component|sidewire_\w+"}
    for pattern, names in allowed.items():
        libraries = list((PREFIX / "lib").glob(pattern))
        assert libraries, pattern
        for library in libraries:
            symbols = exported_names(library)
            assert not [name for name in symbols if not re.fullmatch(names, name)], (library, symbols)


def every_intercepted_call_has_an_entry() -> None:
    def names(library: Path, prefix: str) -> set[str]:
        symbols = "\n".join(exported_names(library))
        return set(re.findall(rf"^{prefix}([A-Z][a-z]\w*)$", symbols, re.MULTILINE))
    for adapter in (PREFIX / "lib" / "sidewire").glob("*.so"):
        assert names(adapter, "sidewire_") == names(PREFIX / "lib" / "libsidewire-auto.so", "MPI_"), adapter


def info_shows_the_machine_and_the_settings_in_force() -> None:
    report = output(SIDEWIRE, "info", SIDEWIRE_MAP_CACHE="64K", UCX_TLS="tcp", UCX_NET_DEVICES="lo")
    for pattern in [r"mpich +built", r"memfd sharing +yes", r"cross-memory attach +(yes|no: )", r"cores: [1-9]",
                    r"UCX transports +UCX [\d.]+: tcp/lo\n", r"SIDEWIRE_MAP_CACHE +65536"]:
        assert re.search(pattern, report), (pattern, report)
    assert re.search(r"UCX transports +no: .*\n.*UCX_TLS", output(SIDEWIRE, "info", UCX_TLS="none"))


if __name__ == "__main__":
    run_cases(arguments_pass_untouched, the_exit_status_is_the_programs, a_wrong_command_line_names_its_fault,
              off_changes_nothing, the_users_own_values_stay, an_installation_can_be_moved,
              a_process_without_mpi_loads_one_small_library, only_the_interface_is_exported,
              every_intercepted_call_has_an_entry, info_shows_the_machine_and_the_settings_in_force)
