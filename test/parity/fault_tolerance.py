#!/usr/bin/env python3
"""Starts fault_tolerance.c, which needs an option of the launcher's."""

import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))

from runner.hosts import HOSTS  # noqa: E402
from runner.programs import program_for  # noqa: E402

host = HOSTS[os.environ["TEST_HOST"]]
program = program_for(host, HERE / "fault_tolerance.c", [], Path(os.environ["TEST_BUILD"], "test-programs", host.name))
sidewire = Path(os.environ["TEST_PREFIX"], "bin", "sidewire")
done = subprocess.run([*host.launcher, *host.unbound, "--with-ft", "ulfm", "-n", "2", str(sidewire), "run", *program],
                      stdout=subprocess.PIPE, text=True, check=False)
assert "finalized" in done.stdout.splitlines(), done
