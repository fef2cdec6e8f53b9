"""Compiles test programs for a host, and keeps each until its sources or options change."""

import functools
import hashlib
import os
import shlex
import subprocess
from pathlib import Path

from .hosts import Host
from .lists import TESTS

SUPPORT = TESTS / "mpi" / "support"
LANGUAGES = {".c": "c", ".cpp": "c++", ".f": "fortran", ".f90": "fortran"}
C_FAMILY_OPTIONS = ["-O2", "-g1", "-Wall", "-Wextra", "-Werror", "-D_GNU_SOURCE", "-pthread", f"-I{SUPPORT}"]
OPTIONS = {
    "c": ["-std=gnu11", *C_FAMILY_OPTIONS],
    "c++": ["-std=c++20", "-DOMPI_SKIP_MPICXX", "-DMPICH_SKIP_MPICXX", *C_FAMILY_OPTIONS],
    "fortran": ["-O1", "-g1"],
}


class BuildError(Exception):
    pass


def build(command: list[str], inputs: list[Path], folder: Path, name: str) -> Path:
    """Runs `command -o OUTPUT` unless the same command has already run on the same contents."""
    digest = hashlib.sha256(repr([command, [path.read_bytes() for path in inputs]]).encode()).hexdigest()
    output = folder / digest[:16] / name
    if not output.exists():
        output.parent.mkdir(parents=True, exist_ok=True)
        partial = output.with_name(f"partial-{os.getpid()}")
        done = subprocess.run([*command, "-o", str(partial)], cwd=output.parent, capture_output=True,
                              text=True, check=False)
        if done.returncode:
            raise BuildError(f"{shlex.join(command)}\n{done.stderr}")
        partial.rename(output)
    return output


def extra_options() -> list[str]:
    return shlex.split(os.environ.get("TEST_CFLAGS", ""))


def headers_for(source: Path) -> list[Path]:
    return sorted({*SUPPORT.glob("*.h"), *source.parent.glob("*.h"), *source.parent.glob("*.hpp")})


@functools.cache
def support_objects(compiler: tuple[str, ...], folder: Path) -> list[Path]:
    command = [*compiler, *OPTIONS["c"], *extra_options(), "-c"]
    return [build([*command, str(source)], [source, *headers_for(source)], folder, f"{source.stem}.o")
            for source in sorted(SUPPORT.glob("*.c"))]


def program_for(host: Host, source: Path, flags: list[str], folder: Path) -> list[str]:
    """The command that starts one rank of the program."""
    if source.suffix == ".py":
        return [str(host.python), str(source)]
    language = LANGUAGES[source.suffix]
    objects = [] if language == "fortran" else support_objects(tuple(host.compilers["c"]), folder)
    command = [*host.compilers[language], *OPTIONS[language], *extra_options(), str(source),
               *map(str, objects), *flags, *host.libraries[language], "-lm"]
    return [str(build(command, [source, *headers_for(source)], folder, source.stem))]
