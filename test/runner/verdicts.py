"""Judges what a test did against what its list entry expects."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from .jobs import Outcome
from .lists import Test

SKIP_STATUS = 77
PASSED = re.compile(r"^(?: ?PASS\b|\[       OK \])", re.MULTILINE)
SKIPPED = re.compile(r"^(?: ?SKIP\b.*|\[  SKIPPED \] .* ms\))$", re.MULTILINE)
OUR_MESSAGE = re.compile(r"^sidewire(?:\[\d+\])?: (?!\w+ \d+$).*", re.MULTILINE)


@dataclass(frozen=True)
class Verdict:
    passed: int = 0
    skipped: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)


def counter_faults(test: Test, ranks: int, outcome: Outcome) -> Iterator[str]:
    reports = outcome.counters()
    if len(reports) != ranks:
        yield f"{len(reports)} of {ranks} ranks reported counters"
    for rank, report in sorted(reports.items()):
        for name, wanted in test.counters.items():
            value = report.get(name, 0)
            limits = wanted if isinstance(wanted, dict) else {"least": wanted, "most": wanted}
            if not limits.get("least", 0) <= value <= limits.get("most", value):
                yield f"rank {rank}: {name} is {value}, not {wanted}"


def faults(test: Test, ranks: int, outcome: Outcome) -> Iterator[str]:
    if outcome.timed_out:
        yield "timed out"
    elif bool(outcome.status) != test.fails:
        yield f"exit status {outcome.status}"
    elif test.counters:
        yield from counter_faults(test, ranks, outcome)
    yield from (f"stderr lacks /{pattern}/" for pattern in test.stderr if not re.search(pattern, outcome.stderr))
    if not test.stderr and not test.gtest:
        yield from (f"unexpected message: {line}" for line in OUR_MESSAGE.findall(outcome.stderr)[:1])


def by_reason(skipped: list[str]) -> list[str]:
    """One line for all the cases that were skipped for one reason."""
    cases: dict[str, list[str]] = {}
    for line in skipped:
        case, _, reason = line.strip().removeprefix("SKIP ").partition(": ")
        cases.setdefault(reason, []).append(case)
    lines = []
    for reason, names in cases.items():
        others = f" and {len(names) - 1} more" if len(names) > 1 else ""
        lines += [f"SKIP {names[0]}{others}: {reason}"] if reason else [f"SKIP {name}" for name in names]
    return lines


def judge(test: Test, ranks: int, outcome: Outcome) -> Verdict:
    passed, skipped = len(PASSED.findall(outcome.stdout)), SKIPPED.findall(outcome.stdout)
    if outcome.status == SKIP_STATUS:
        return Verdict(skipped=skipped or [(outcome.stdout + outcome.stderr).strip()])
    found = list(faults(test, ranks, outcome))
    if not passed and not found and (skipped or test.gtest):
        found = ["no case ran"]
    return Verdict(passed or int(not found), skipped, found)
