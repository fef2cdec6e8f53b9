"""Runs clang-tidy on the given sources, from the top of the tree. Headers are checked with their users."""

import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

BUILD = Path("build").resolve()
EVERYTHING_BUILT = "everything-built: $(LTLIBRARIES) $(PROGRAMS) $(check_PROGRAMS) $(EXTRA_PROGRAMS)"
COMPILATION = re.compile(r" (-DHAVE_CONFIG_H .*?)(?: -MT .*)? -c -o \S+ (?:`.*`|\.\./)(\S+)")


def flags_from_make(sources: list[str]) -> dict[str, list[str]]:
    """Asks make how it would compile each source, had it just changed."""
    changed = [f"--what-if=../{source}" for source in sources]
    plan = subprocess.run(["make", "--dry-run", "-f", "Makefile", "-f", "-", "V=1", *changed, "everything-built"],
                          cwd=BUILD, input=EVERYTHING_BUILT, stdout=subprocess.PIPE, text=True, check=True).stdout
    return {source: shlex.split(flags) for flags, source in reversed(COMPILATION.findall(plan))}


def mpi_program_flags(source: str) -> list[str]:
    """For the tests, benchmarks and examples, which are compiled for each host outside make."""
    folders = subprocess.check_output(["mpicc.openmpi", "--showme:incdirs"], text=True).split()
    return ["-std=c++20" if source.endswith(".cpp") else "-std=gnu11", "-D_GNU_SOURCE", "-DOMPI_SKIP_MPICXX",
            "-I../include", "-I../src", "-I../test/mpi/support", *(f"-isystem{folder}" for folder in folders)]


def model_flags(source: str) -> list[str]:
    """As in test/models/models.mk."""
    return ["-std=c++17" if source.endswith("/checker.cpp") else "-std=c++20",
            "-I../test/models", "-I../test/models/shims", "-I../src"]


def flags_outside_make(source: str) -> list[str]:
    return model_flags(source) if source.startswith("test/models/") else mpi_program_flags(source)


def is_clean(source: str, flags: list[str]) -> bool:
    # Warnings are the compiler's job, and clang does not know all of GCC's options.
    done = subprocess.run(["clang-tidy", "--quiet", f"../{source}", "--", *flags, "-w"], cwd=BUILD,
                          capture_output=True, text=True, check=False)
    if done.returncode:
        print(done.stdout or done.stderr, end="", flush=True)
    return done.returncode == 0


def main() -> int:
    if not (BUILD / "Makefile").exists():
        raise SystemExit("clang-tidy needs a configured build/: run maint/check first")
    sources = [name for name in sys.argv[1:] if name.endswith((".c", ".cpp"))]
    sources.sort(key=lambda name: (name.endswith(".cpp"), os.path.getsize(name)), reverse=True)
    known = flags_from_make(sources)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(lambda name: is_clean(name, known.get(name) or flags_outside_make(name)), sources))
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
