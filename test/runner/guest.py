"""Runs commands in the emulated machine that has a verbs device. One boot serves many of them."""

import os
import shlex
import subprocess
import tempfile
import threading
import time
from pathlib import Path

from .jobs import Outcome, within

SOFT_RDMA = Path(__file__).resolve().parent.parent / "hosts" / "soft-rdma"
# Runs the script that each line of the console names.
SERVE = 'echo "guest: 0"; while read -r job; do bash "$job" </dev/null; echo "guest: $?"; done'
BOOT = ["setpriv", "--pdeathsig", "TERM", str(SOFT_RDMA), "bash", "-c", SERVE]  # It ends if the runner is killed.
BOOT_SECONDS = 120
SLOWDOWN = 4  # Time limits are this much longer under emulation.


def script(command: list[str], env: dict[str, str], shm_size: str, sysctl: dict[str, int], folder: Path) -> str:
    """Leaves the guest's settings as it found them."""
    lines = [f"mount -o remount,size={shm_size} /dev/shm"]
    if sysctl:
        lines += [f'before=$(/sbin/sysctl {shlex.join(sysctl)}); trap \'/sbin/sysctl -q -p - <<<"$before"\' EXIT',
                  shlex.join(["/sbin/sysctl", "-q", *(f"{name}={value}" for name, value in sysctl.items())])]
    settings = [f"{name}={value}" for name, value in env.items()]
    lines += [shlex.join(["env", *settings, *command])]
    return "\n".join([f"cd {shlex.quote(str(folder))}; exec >>stdout 2>>stderr; cd - >/dev/null; set -e", *lines])


class Guest:
    """Boots on first use, and again after a run that hung, since that may have left processes behind."""

    def __init__(self) -> None:
        self.machine: subprocess.Popen[str] | None = None
        self.exchange = tempfile.TemporaryDirectory()

    def run(self, command: list[str], env: dict[str, str], seconds: int, shm_size: str,
            sysctl: dict[str, int]) -> Outcome:
        if not self.machine:
            self.machine = subprocess.Popen(BOOT, stdin=subprocess.PIPE,
                                            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
                                            errors="replace", env={**os.environ, "EXCHANGE": self.exchange.name})
            status, console = self.wait_for_status(BOOT_SECONDS)
            if not self.machine:
                return Outcome(status, console, "", 0, False)
        seconds *= SLOWDOWN
        folder = Path(tempfile.mkdtemp(dir=self.exchange.name))
        job, stdout, stderr = folder / "job", folder / "stdout", folder / "stderr"
        job.write_text(script(within(seconds, command), env, shm_size, sysctl, folder))
        stdout.touch()
        stderr.touch()
        start = time.monotonic()
        print(job, file=self.machine.stdin, flush=True)
        status, console = self.wait_for_status(seconds + 30)
        took = time.monotonic() - start
        if took >= seconds:
            self.stop()
        return Outcome(status, stdout.read_text(errors="replace"), stderr.read_text(errors="replace") + console,
                       took, took >= seconds)

    def wait_for_status(self, seconds: int) -> tuple[int, str]:
        """Also returns what else the console showed. A machine that ends first gives its own status."""
        assert self.machine and self.machine.stdout
        watchdog = threading.Timer(seconds, self.machine.terminate)
        watchdog.start()
        console = ""
        try:
            for line in self.machine.stdout:
                before, marker, status = line.rpartition("guest: ")
                if marker:
                    return int(status), console + before
                console += line
        finally:
            watchdog.cancel()
        return self.stop() or 1, console

    def stop(self) -> int:
        machine, self.machine = self.machine, None
        if not machine:
            return 0
        with machine:
            try:
                return machine.wait(0.5)
            except subprocess.TimeoutExpired:
                machine.terminate()
                return machine.wait()

    def close(self) -> None:
        self.stop()
        self.exchange.cleanup()
