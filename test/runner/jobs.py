"""Runs commands and MPI jobs under a time limit, with no network but loopback."""

import functools
import os
import re
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from .hosts import Host

CLUSTER = Path(__file__).resolve().parent.parent / "hosts" / "cluster"
WAYS_IN = ["command", "adapter", "component", "none"]
ENTER_NAMESPACE = 'ip link set lo up && mount -t tmpfs -o "size=$0" tmpfs /dev/shm && exec "$@"'
PINNED_TO_LOOPBACK = {"UCX_NET_DEVICES": "lo", "FI_TCP_IFACE": "lo", "HYDRA_IFACE": "lo",
                      "OMPI_MCA_btl_tcp_if_include": "lo", "OMPI_MCA_oob_tcp_if_include": "lo"}


@dataclass(frozen=True)
class Outcome:
    status: int
    stdout: str
    stderr: str
    seconds: float
    timed_out: bool

    def counters(self) -> dict[int, dict[str, int]]:
        """What SIDEWIRE_STATS=1 printed, by rank."""
        found: dict[int, dict[str, int]] = {}
        for rank, name, value in re.findall(r"sidewire\[(\d+)\]: (\w+) (\d+)$", self.stderr, re.MULTILINE):
            found.setdefault(int(rank), {})[name] = int(value)
        return found


@dataclass(frozen=True)
class Launch:
    """What goes in front of a rank's program, and into its environment."""
    wrapper: list[str]
    env: dict[str, str]


def way_in(via: str, prefix: Path, host: Host) -> Launch:
    """How a job gets Sidewire: from `sidewire run`, always preloaded, as Open MPI's component, or not at all."""
    if via == "command":
        return Launch([str(prefix / "bin" / "sidewire"), "run"], {})
    if via == "adapter":
        return Launch([str(prefix / "bin" / "sidewire"), "run", "--host", host.abi], {})
    if via == "component":
        path = f"{prefix / 'lib' / 'openmpi'}:{open_mpi_components()}"
        return Launch([], {"OMPI_MCA_osc": "sidewire", "OMPI_MCA_mca_base_component_path": path})
    return Launch([], {"TEST_UNAIDED": "1"})


@functools.cache
def open_mpi_components() -> str:
    listing = subprocess.check_output(["ompi_info", "--path", "pkglibdir", "--parsable"], text=True)
    return listing.strip().rpartition(":")[2]


@functools.cache
def namespace_command() -> list[str]:
    """Empty for a user who may make no namespace."""
    as_root = [] if os.geteuid() == 0 else ["--user", "--map-root-user"]
    command = ["unshare", *as_root, "--net", "--mount", "--ipc", "sh", "-c", ENTER_NAMESPACE]
    trial = subprocess.run([*command, "1m", "true"], capture_output=True, check=False)
    return command if trial.returncode == 0 else []


def within(seconds: int, command: list[str]) -> list[str]:
    return ["timeout", "--kill-after=3", str(seconds), *command]


def run_isolated(command: list[str], env: dict[str, str], seconds: int, shm_size: str = "50%",
                 folder: Path | None = None) -> Outcome:
    namespace = namespace_command()
    isolation, pinning = ([*namespace, shm_size], {}) if namespace else ([], PINNED_TO_LOOPBACK)
    start = time.monotonic()
    done = subprocess.run([*isolation, *within(seconds, command)],
                          env={**os.environ, **pinning, **env}, cwd=folder, stdin=subprocess.DEVNULL,
                          capture_output=True, text=True, errors="replace", check=False)
    took = time.monotonic() - start
    return Outcome(done.returncode, done.stdout, done.stderr, took, took >= seconds)


def on_cluster(host: Host, ranks: int) -> list[str]:
    """A launcher that spreads the ranks in blocks over three namespace hosts, or four from eight ranks on."""
    count = min(ranks, 3 if ranks < 8 else 4)
    places = [f"host{index + 1}:{len(range(index, ranks, count))}" for index in range(count)]
    return [str(CLUSTER), str(count), *host.launcher, "-host", ",".join(places)]


def job_command(host: Host, ranks: int, program: list[str], launch: Launch, bind: bool = False,
                cluster: bool = False) -> list[str]:
    """The launch's settings reach the ranks, and not the launcher."""
    settings = [f"{name}={value}" for name, value in launch.env.items()]
    launcher = on_cluster(host, ranks) if cluster else host.launcher
    return [*launcher, *(host.bound if bind else host.unbound), "-n", str(ranks),
            "env", *settings, *launch.wrapper, *program]
