"""What the tests share that build and start programs on the host that TEST_HOST names."""

import os
import sys
from pathlib import Path

from cases import PREFIX, SIDEWIRE

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))

from runner.hosts import HOSTS  # noqa: E402
from runner.programs import build  # noqa: E402

HOST = HOSTS[os.environ["TEST_HOST"]]
FOLDER = Path(os.environ["TEST_BUILD"]) / "test-programs" / HOST.name
LOADER = PREFIX / "lib" / "libsidewire-auto.so"
LAUNCH = [*HOST.launcher, *HOST.unbound, "-n", "2"]
WRAPPERS = [[SIDEWIRE, "run"], [SIDEWIRE, "run", "--host", "auto"], [SIDEWIRE, "run", "--host", HOST.abi]]
AFTER_ENV = ["sh", "-c", 'eval "$("$0" env)" && exec "$@"', SIDEWIRE]
# Calls main in the library that follows, which is loaded privately.
LOAD_LATE = [sys.executable, "-c", "import ctypes, sys; sys.exit(ctypes.CDLL(sys.argv[1], ctypes.RTLD_LOCAL).main())"]
SERVED = "42 by Sidewire\n"
SHARED = ["-shared", "-fPIC"]


def compiled_by(compiler: list[str], name: str, *arguments: str | Path) -> Path:
    return build([*compiler, *map(str, arguments)], sorted(HERE.glob("*.c")), FOLDER, name)


def compiled(name: str, *arguments: str | Path) -> Path:
    return compiled_by(HOST.compilers["c"], name, *arguments, *HOST.libraries["c"])
