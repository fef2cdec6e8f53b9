#!/usr/bin/env python3
"""The jobs that need a launcher's option or variable, which a test list cannot give."""

import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))

from runner.hosts import HOSTS  # noqa: E402
from runner.programs import program_for  # noqa: E402

HOST = HOSTS[os.environ["TEST_HOST"]]


def run(source: str, arguments: list[str], options: list[str],
        env: dict[str, str]) -> subprocess.CompletedProcess[str]:
    program = program_for(HOST, HERE / source, [], Path(os.environ["TEST_BUILD"], "test-programs", HOST.name))
    sidewire = str(Path(os.environ["TEST_PREFIX"], "bin", "sidewire"))
    return subprocess.run([*HOST.launcher, *HOST.unbound, *options, sidewire, "run", *program, *arguments],
                          env={**os.environ, **env}, stdout=subprocess.PIPE, text=True, check=False)


if HOST.name == "impi":
    spawning = {**HOST.over_tcp, "I_MPI_SPAWN": "on", "SIDEWIRE_MAP_CACHE": "3m", "SIDEWIRE_START_TIMEOUT": "1s"}
    for scenario in ("children_inherit", "a_client_may_lack_sidewire"):
        run("spawn.c", [scenario], ["-n", "1"], spawning).check_returncode()
else:
    done = run("fault_tolerance.c", [], ["--with-ft", "ulfm", "-n", "2"], {})
    assert "finalized" in done.stdout.splitlines(), done
