"""Builds the benchmark for a library, and gives the command that runs one group."""

from pathlib import Path

from runner.hosts import Host
from runner.programs import build

from . import imb
from .groups import GROUPS

BENCH = Path(__file__).resolve().parent.parent
INCLUDE = BENCH.parent / "include"
HEADERS = sorted([*BENCH.glob("rma/*.h"), *BENCH.glob("wide/*.h"), *INCLUDE.rglob("*.h")])
LOOPS, FORTRAN_GROUP, FORTRAN_CALLS = (BENCH / "wide" / name for name in ("loops.c", "fortran.c", "fortran_calls.f90"))


def compiled(compiler: list[str], source: Path, folder: Path) -> Path:
    return build([*compiler, "-c", str(source)], [source, *HEADERS], folder, f"{source.stem}.o")


def executable(host: Host, language: str, folder: Path) -> Path:
    if language not in host.compilers:
        raise SystemExit(f"{host.name} has no {language} compiler")
    own = folder / host.name
    compiler = [*host.compilers["c"], "-O2", "-D_GNU_SOURCE", f"-I{INCLUDE}"]
    sources = sorted({*BENCH.glob("rma/*.c"), *BENCH.glob("wide/*.c")} - {LOOPS, FORTRAN_GROUP})
    objects = [compiled(["gcc", "-O3", "-march=native", "-fwrapv"], LOOPS, folder),
               *(compiled(compiler, source, own) for source in sources)]
    if language == "fortran":
        objects += [compiled(compiler, FORTRAN_GROUP, own),
                    compiled([*host.compilers["fortran"], "-O2"], FORTRAN_CALLS, own)]
    return build([*host.compilers[language], "-pthread", *map(str, objects), *host.libraries[language]], [], own, "rma")


def group_command(host: Host, name: str, flavour: str, seed: int, folder: Path) -> list[str]:
    group = GROUPS[name]
    if Path(host.launcher[0]).is_absolute() and not Path(host.launcher[0]).exists():
        raise SystemExit(f"{host.name} is not installed: run bench/install-hosts, or leave it out with --peers")
    if group.program == "imb":
        return imb.command(name, folder)
    arguments = [name if group.ranks == 2 else "crowd", flavour if group.has_flavours else "allocate", str(seed)]
    if group.program == "python":
        return [str(host.python), str(BENCH / "wide" / "arrays.py"), *arguments]
    return [str(executable(host, group.program, folder)), *arguments]
