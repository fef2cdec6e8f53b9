"""Tests are the [[test]] tables of every *.toml file under test/. Paths start at the list's folder.

Each has a `name`, and one of:
  source    an MPI program (.c, .cpp, .f, .f90, or .py with mpi4py); C and C++ get test/mpi/support
  script    an executable, given TEST_PREFIX and TEST_BUILD; with `hosts`, once for each, as TEST_HOST
  gtest     a pattern for GoogleTest programs, from the top of the build tree

Further keys:
  ranks     for a source, the job sizes by device: { auto = [1, 2], ucx = [2], tcp = [3], cluster = [5], verbs = [2] }
  hosts     only on these hosts
  via       always this way in: command, adapter, component or none
  args      the program's arguments
  flags     more compiler arguments; {prefix} stands for the installation
  env       more settings: { NAME = "value" }
  counters  what every rank must report: { maps_sent = 1, map_hits = { least = 9, most = 20 } }
  stderr    patterns that must appear; without any, Sidewire must print nothing
  fails     true if the exit status must not be zero
  timeout   seconds (60)
  shm_size  the size of /dev/shm, such as "64m"
  sysctl    kernel settings, for verbs alone, which has a kernel of its own: { "vm.overcommit_memory" = 2 }

A program prints "PASS case" or "SKIP case: why" for each of its cases, or else counts as one test.
Exit status 77 skips it. Otherwise it fails if it has cases and none of them runs.
"""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path

from .hosts import DEVICES, HOSTS

TESTS = Path(__file__).resolve().parent.parent


@dataclass(frozen=True)
class Test:
    folder: Path
    name: str
    source: str = ""
    script: str = ""
    gtest: str = ""
    ranks: dict[str, list[int]] = field(default_factory=dict)
    hosts: list[str] = field(default_factory=list)
    via: str = ""
    args: list[str] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    counters: dict[str, int | dict[str, int]] = field(default_factory=dict)
    stderr: list[str] = field(default_factory=list)
    fails: bool = False
    timeout: int = 60
    shm_size: str = "50%"
    sysctl: dict[str, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if sum(map(bool, (self.source, self.script, self.gtest))) != 1:
            raise ValueError(f"{self.name} needs one of source, script and gtest")
        if bool(self.source) != bool(self.ranks):
            raise ValueError(f"{self.name}: source and ranks go together")
        if self.sysctl and set(self.ranks) != {"verbs"}:
            raise ValueError(f"{self.name}: sysctl is only for the device verbs")
        limits = {key for wanted in self.counters.values() if isinstance(wanted, dict) for key in wanted}
        unknown = set(self.ranks) - set(DEVICES) | set(self.hosts) - set(HOSTS) | limits - {"least", "most"}
        if unknown:
            raise ValueError(f"{self.name}: unknown device, host or limit: {', '.join(sorted(unknown))}")


def read_tests() -> list[Test]:
    tests: list[Test] = []
    for path in sorted(TESTS.rglob("*.toml")):
        try:
            tests += [Test(path.parent, **entry) for entry in tomllib.loads(path.read_text())["test"]]
        except (KeyError, TypeError, ValueError) as error:
            raise SystemExit(f"{path}: {error}") from error
    return tests
