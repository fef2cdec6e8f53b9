#!/usr/bin/env python3
"""Once any rank has a GPU runtime loaded, all ranks leave new windows and collectives to the host."""

import os
import re
import sys
from pathlib import Path

from cases import SIDEWIRE, run, run_cases

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))

from runner.hosts import HOSTS  # noqa: E402
from runner.programs import build  # noqa: E402

HOST = HOSTS[os.environ["TEST_HOST"]]
FOLDER = Path(os.environ["TEST_BUILD"]) / "test-programs" / HOST.name
RANKS = 3
WHY = "left to the host: rank 1 has a GPU runtime loaded, so its buffers may be GPU memory"
HAND_OVER = [f"sidewire: a window is {WHY} (see SIDEWIRE_GPU_BUFFERS)", f"sidewire: collectives are {WHY}"]


def check_job(library_name: str, when: str, servers: str, lines: list[str]) -> None:
    mock, user = HERE / "mock_cuda.c", HERE / "gpu_user.c"
    library = build(["cc", "-shared", "-fPIC", str(mock)], [mock], FOLDER, library_name)
    program = build([*HOST.compilers["c"], str(user), *HOST.libraries["c"]], [user], FOLDER, user.stem)
    done = run(*HOST.launcher, *HOST.unbound, "-n", str(RANKS), SIDEWIRE, "run", program, library, when,
               SIDEWIRE_STATS="1")
    assert done.returncode == 0 and done.stdout.split() == [servers] * RANKS, done
    assert sorted(re.findall(r"^sidewire: .*", done.stderr, re.MULTILINE)) == lines, done
    served = re.findall(r"^sidewire\[\d\]: collectives \d+$", done.stderr, re.MULTILINE)
    assert len(served) == (0 if when == "early" else RANKS), done
    assert ("collectives_to_host" in done.stderr) == (when == "late" and bool(lines)), done


def a_runtime_loaded_before_init_takes_everything_to_the_host() -> None:
    check_job("libcuda.so.1", "early", "hhhhh", HAND_OVER)


def a_runtime_loaded_late_takes_what_is_made_afterwards() -> None:
    check_job("libcuda.so.1", "late", "shhhh", HAND_OVER)


def another_library_changes_nothing() -> None:
    check_job("libcudata.so.1", "late", "sssss", [])


if __name__ == "__main__":
    run_cases(a_runtime_loaded_before_init_takes_everything_to_the_host,
              a_runtime_loaded_late_takes_what_is_made_afterwards, another_library_changes_nothing)
