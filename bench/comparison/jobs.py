"""Runs one group on one library, and takes it up again after each case that dies."""

import re
import statistics
import sys
from collections import defaultdict
from dataclasses import dataclass

from runner.hosts import Host
from runner.jobs import Launch, Outcome, job_command, run_isolated

from . import imb
from .groups import GROUPS
from .results import SIDEWIRE, Result

FIGURE = re.compile(r"^(?:(begun|limit|round_trip|kilobytes) )?(\w+) (wrong|\d+\.\d)$", re.MULTILINE)
MOST_LAUNCHES = 8
MOST_EXTRA_RUNS = 4
# Open MPI otherwise waits seconds between the signals that end a failed job.
QUICK_TO_ABORT = {"OMPI_MCA_odls_base_sigkill_timeout": "0", "PRTE_MCA_odls_base_sigkill_timeout": "0"}

Figure = tuple[str, str, str]  # What it is (empty for the time), its case, and its value.


@dataclass(frozen=True)
class Job:
    group: str
    flavour: str
    library: str
    host: Host
    launch: Launch
    program: list[str]

    def __str__(self) -> str:
        return f"{self.library}: {self.group} {self.flavour}"

    def launch_from(self, first_case: int, seconds: int) -> Outcome:
        ranks = GROUPS[self.group].ranks
        launch = Launch(self.launch.wrapper, {**self.launch.env, "BENCH_FROM": str(first_case)})
        command = job_command(self.host, ranks, self.program, launch, bind=ranks == 2)
        return run_isolated(command, {**self.host.env, **QUICK_TO_ABORT}, seconds)

    def figures(self, seconds: int) -> list[Figure]:
        """Sidewire's times count only if the job says that Sidewire served it."""
        found: list[Figure] = []
        first_case = 0
        for _ in range(MOST_LAUNCHES):
            outcome = self.launch_from(first_case, seconds)
            if GROUPS[self.group].program == "imb":
                new = [("", case, time) for case, time in imb.figures(outcome.stdout)]
                served = bool(outcome.counters())
            else:
                new = FIGURE.findall(outcome.stdout)
                served = "served by Sidewire" in outcome.stdout
            found += new
            begun = [(case, int(float(number))) for what, case, number in new if what == "begun"]
            if outcome.status:
                where = f" at {begun[-1][0]}" if begun else ""
                print(f"{self}: exit status {outcome.status}{where}", file=sys.stderr)
            if not outcome.status or not begun or "served by" in outcome.stdout:
                break
            first_case = begun[-1][1] + 1
        if self.library == SIDEWIRE and not served:
            print(f"{self}: not served to its end\n{outcome.stderr}", file=sys.stderr)
            return [figure for figure in found if figure[0] == "begun"] or [("begun", "all", "0")]
        return found


Run = tuple[Job, list[Figure]]


def in_usual_state(runs: list[Run]) -> list[Run]:
    """Leaves out each figure whose round trip is not within twice that which most runs of its case had."""
    trips: dict[str, list[float]] = defaultdict(list)
    for _, figures in runs:
        for what, case, value in figures:
            if what == "round_trip":
                trips[case].append(float(value))
    kept = []
    for job, figures in runs:
        odd = {case for what, case, value in figures
               if what == "round_trip" and not 0.5 < float(value) / statistics.median_high(trips[case]) < 2}
        kept.append((job, [figure for figure in figures if figure[1] not in odd or figure[2] == "wrong"]))
    return kept


def timed_cases(runs: list[Run], job: Job) -> set[str]:
    return {case for each, figures in runs if each is job for what, case, _ in figures if not what}


def run_side_by_side(jobs: list[Job], repeats: int, seconds: int) -> list[Result]:
    """One group and flavour. A library that had the machine only in its other state runs again."""
    runs = [(job, job.figures(seconds)) for job in jobs * repeats]
    for _ in range(MOST_EXTRA_RUNS):
        usual = in_usual_state(runs)
        runs += [(job, job.figures(seconds)) for job in jobs if timed_cases(usual, job) != timed_cases(runs, job)]
    usual = in_usual_state(runs)
    others = []
    for job, figures in runs:
        timed = timed_cases(usual, job)
        others.append((job, [figure for figure in figures if figure[1] not in timed]))
    return collate(usual + others)


def collate(runs: list[Run]) -> list[Result]:
    """The medians."""
    samples: dict[str, dict[tuple[str, str], list[str]]] = defaultdict(lambda: defaultdict(list))
    for job, figures in runs:
        for what, case, value in figures:
            samples[case][what, job.library].append(value)
    results = []
    for case, seen in samples.items():
        result = Result(runs[0][0].group, runs[0][0].flavour, case)
        medians = {key: statistics.median(map(float, values)) for key, values in seen.items() if "wrong" not in values}
        for library in dict.fromkeys(job.library for job, _ in runs):
            if ("", library) in medians:
                result.times[library] = medians["", library]
            else:
                result.faults[library] = "wrong" if ("", library) in seen else "failed"
            if ("round_trip", library) in medians:
                result.round_trips[library] = medians["round_trip", library]
        result.limit, result.kilobytes = medians.get(("limit", SIDEWIRE)), medians.get(("kilobytes", SIDEWIRE))
        results.append(result)
    return results
