"""Expands the test lists into runs, and runs those that the command line selects."""

import argparse
import os
import re
import shlex
import textwrap
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from . import lists
from .guest import Guest
from .hosts import DEBIAN_HOSTS, DEVICES, HOSTS, Host
from .jobs import WAYS_IN, Launch, job_command, run_isolated, way_in
from .lists import TESTS, Test
from .programs import BuildError, program_for
from .verdicts import Verdict, by_reason, judge


@dataclass(frozen=True)
class Run:
    test: Test
    host: Host | None = None
    device: str = ""
    ranks: int = 0
    executable: Path | None = None

    def __str__(self) -> str:
        parts = [self.test.name, self.executable.name if self.executable and self.test.gtest else "",
                 self.host.name if self.host else "", self.device, f"n={self.ranks}" if self.ranks else ""]
        return " ".join(filter(None, parts))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Runs Sidewire's tests against an installed build.",
                                     epilog=lists.__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", help="only the tests whose name matches one of these patterns")
    parser.add_argument("--host", nargs="+", choices=HOSTS, default=[host.name for host in DEBIAN_HOSTS])
    parser.add_argument("--device", nargs="+", choices=DEVICES, default=list(DEVICES),
                        help="tcp is SIDEWIRE_DEVICE=ucx with UCX_TLS=tcp,self; "
                             "cluster spreads the ranks over namespace hosts; "
                             "verbs is UCX on Soft-RoCE, in an emulated machine")
    parser.add_argument("--all-on-verbs", action="store_true",
                        help="on verbs, also run each test that is listed for ucx or tcp")
    parser.add_argument("--ranks", nargs="+", type=int, help="only the jobs of these sizes")
    parser.add_argument("--via", choices=WAYS_IN, default="command", help="how jobs get Sidewire")
    parser.add_argument("--build", type=Path, default=TESTS.parent / "build", help="the build tree")
    parser.add_argument("--prefix", type=Path, help="the installation (BUILD/prefix)")
    parser.add_argument("--args", type=shlex.split, help="other arguments for the programs: --args='--seed=7 CASE'")
    parser.add_argument("--timeout", type=int, help="seconds for each run, in place of the lists' own")
    parser.add_argument("--list", action="store_true", help="name the runs, and start none")
    parser.add_argument("--verbose", action="store_true", help="show every command and its output")
    options = parser.parse_args()
    options.build = options.build.resolve()
    options.prefix = (options.prefix or options.build / "prefix").resolve()
    return options


def job_sizes(test: Test, device: str, options: argparse.Namespace) -> list[int]:
    sizes = test.ranks.get(device, [])
    if device == "verbs" and options.all_on_verbs and "UCX_TLS" not in test.env:
        # Only the smallest job, since ranks that share an emulated core take minutes.
        sizes = sizes or sorted(test.ranks.get("ucx", []) + test.ranks.get("tcp", []))[:1]
    return [ranks for ranks in sizes if not options.ranks or ranks in options.ranks]


def runs_of(test: Test, options: argparse.Namespace) -> Iterator[Run]:
    hosts = [HOSTS[name] for name in options.host if not test.hosts or name in test.hosts]
    if not test.source and "auto" not in options.device:
        return
    if test.gtest:
        found = [path for path in sorted(options.build.glob(test.gtest))
                 if path.is_file() and os.access(path, os.X_OK)]
        yield from (Run(test, executable=path) for path in found or [options.build / test.gtest])
    elif test.script and not test.hosts:
        yield Run(test, executable=test.folder / test.script)
    elif test.script:
        yield from (Run(test, host, executable=test.folder / test.script) for host in hosts)
    else:
        yield from (Run(test, host, device, ranks)
                    for host in hosts if host.python or not test.source.endswith(".py")
                    for device in options.device if device in host.devices
                    for ranks in job_sizes(test, device, options))


def compiled(test: Test, host: Host, options: argparse.Namespace) -> list[str]:
    flags = [flag.replace("{prefix}", str(options.prefix)) for flag in test.flags]
    return program_for(host, (test.folder / test.source).resolve(), flags, options.build / "test-programs" / host.name)


def compile_ahead(runs: list[Run], options: argparse.Namespace) -> None:
    """Fills the cache on all cores. A failure comes up again, and is reported, with its run."""
    def attempt(run: Run) -> None:
        with suppress(BuildError, OSError):
            if run.host:
                compiled(run.test, run.host, options)

    programs = {(run.host.name, run.test.folder / run.test.source, *run.test.flags): run
                for run in runs if run.host and run.test.source}
    # One program of each host goes first, since the others wait for the same support objects.
    firsts = {key[0]: run for key, run in programs.items()}
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(attempt, firsts.values()))
        list(pool.map(attempt, programs.values()))


def command_and_env(run: Run, options: argparse.Namespace) -> tuple[list[str], dict[str, str]]:
    test = run.test
    arguments = test.args if options.args is None else options.args
    if not (test.source and run.host):
        places = {"TEST_PREFIX": str(options.prefix), "TEST_BUILD": str(options.build)}
        host = {"TEST_HOST": run.host.name, **run.host.env} if run.host else {}
        return [str(run.executable), *arguments], {**places, **host, **test.env}
    entry = way_in(test.via or options.via, options.prefix, run.host)
    stats = {"SIDEWIRE_STATS": "1"} if test.counters else {}
    own_traffic = run.host.over_verbs if run.device == "verbs" else {}
    launch = Launch(entry.wrapper, {**entry.env, **own_traffic, **DEVICES[run.device], **stats, **test.env})
    program = [*compiled(test, run.host, options), *arguments]
    return job_command(run.host, run.ranks, program, launch, cluster=run.device == "cluster"), run.host.env


def excerpt(text: str, lines: int = 25) -> str:
    kept = text.splitlines()
    return "\n".join(kept if len(kept) <= 2 * lines else [*kept[:lines], "...", *kept[-lines:]])


def perform(run: Run, options: argparse.Namespace, guest: Guest) -> Verdict:
    try:
        command, env = command_and_env(run, options)
    except (BuildError, OSError) as error:
        print(f"FAIL {run}: cannot be built\n{textwrap.indent(excerpt(str(error)), '    ')}", flush=True)
        return Verdict(faults=["cannot be built"])
    seconds = options.timeout or run.test.timeout
    if run.device == "verbs":
        outcome = guest.run(command, env, seconds, run.test.shm_size, run.test.sysctl)
    else:
        outcome = run_isolated(command, env, seconds, run.test.shm_size)
    verdict = judge(run.test, run.ranks, outcome)
    label = "FAIL" if verdict.faults else "ok  " if verdict.passed else "skip"
    print(f"{label} {run}: {verdict.passed} passed in {outcome.seconds:.1f} s")
    details = [*verdict.faults, *by_reason(verdict.skipped)]
    if options.verbose:
        details += [shlex.join(command), outcome.stdout, outcome.stderr]
    elif verdict.faults:
        details += [shlex.join(command), excerpt(outcome.stdout), excerpt(outcome.stderr)]
    print("".join(textwrap.indent(f"{text.rstrip()}\n", "    ") for text in details if text), end="", flush=True)
    return verdict


def main() -> int:
    options = parse_arguments()
    runs = [run for test in lists.read_tests() for run in runs_of(test, options)
            if not options.names or any(re.search(pattern, test.name) for pattern in options.names)]
    if not runs:
        raise SystemExit("no test matches; --list names them all")
    if options.list:
        print("\n".join(map(str, runs)))
        return 0
    compile_ahead(runs, options)
    runs.sort(key=lambda run: run.device == "verbs")  # The emulated machine then runs beside no other job.
    with closing(Guest()) as guest:
        verdicts = [perform(run, options, guest) for run in runs]
    failures = [run for run, verdict in zip(runs, verdicts) if verdict.faults]
    passed = sum(verdict.passed for verdict in verdicts)
    skipped = sum(len(verdict.skipped) for verdict in verdicts)
    print("".join(f"failed: {run}\n" for run in failures), end="")
    print(f"{passed} passed, {len(failures)} failed" + (f", {skipped} skipped" if skipped else ""))
    return int(bool(failures))
