"""What the tests of the installed files share."""

import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

PREFIX = Path(os.environ["TEST_PREFIX"])
SIDEWIRE = str(PREFIX / "bin" / "sidewire")


def run(*command: str | Path, **env: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, env={**os.environ, **env}, capture_output=True, text=True, check=False)


def output(*command: str | Path, **env: str) -> str:
    """Of a command that must succeed, with no word from Sidewire."""
    done = run(*command, **env)
    assert done.returncode == 0 and "sidewire:" not in done.stderr, done
    return done.stdout


def exported_names(library: str | Path) -> list[str]:
    return output("nm", "--dynamic", "--defined-only", "--just-symbols", library).split()


def run_cases(*cases: Callable[[], None]) -> None:
    for case in cases:
        case()
        print("PASS", case.__name__)
        sys.stdout.flush()
