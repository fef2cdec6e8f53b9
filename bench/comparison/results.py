"""The figures of a run, and their JSON form."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from .groups import GROUPS

SIDEWIRE = "sidewire"


@dataclass
class Result:
    """One case. Times are nanoseconds, and the dictionaries go by library."""
    group: str
    flavour: str
    case: str
    times: dict[str, float] = field(default_factory=dict)
    faults: dict[str, str] = field(default_factory=dict)  # "wrong", or "failed" where no figure came.
    round_trips: dict[str, float] = field(default_factory=dict)  # A cache line's, just after the case.
    limit: float | None = None  # A plain loop within one process.
    kilobytes: float | None = None

    @property
    def title(self) -> str:
        return f"{self.group} {self.flavour} {self.case}"

    @property
    def best_peer(self) -> str | None:
        peers = [(time, name) for name, time in self.times.items() if name != SIDEWIRE]
        return min(peers)[1] if peers else None

    @property
    def speedup(self) -> float | None:
        peer = self.best_peer
        return self.times[peer] / self.times[SIDEWIRE] if peer and SIDEWIRE in self.times else None


def raced(results: list[Result]) -> list[tuple[float, Result]]:
    """The cases that have a speed-up, the worst first."""
    pairs = [(result.speedup, result) for result in results if result.speedup and GROUPS[result.group].is_race]
    return sorted(pairs, key=lambda pair: pair[0])


def ratio_text(ratio: float) -> str:
    return f"{ratio:.2f}" if ratio >= 0.1 else f"{ratio:.2g}"


def save(results: list[Result], path: Path) -> None:
    path.write_text(json.dumps([asdict(result) for result in results], indent=1))


def load(path: Path) -> list[Result]:
    try:
        return [Result(**fields) for fields in json.loads(path.read_text())]
    except (OSError, ValueError, TypeError) as error:
        raise SystemExit(f"{path} is no output of bench/compare --json: {error}") from error
