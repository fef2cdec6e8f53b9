"""Prints a run: every case, growth, the groups' means, and the worst cases."""

import statistics
from collections import defaultdict
from collections.abc import Iterable

from .results import SIDEWIRE, Result, raced, ratio_text


def figure(value: float | None) -> str:
    return "" if value is None else f"{value:.0f}"


def print_row(title: str, cells: Iterable[str]) -> None:
    print(f"{title:52}{''.join(f'{cell:>12}' for cell in cells)}".rstrip())


def trips(result: Result) -> str:
    """The round trips that go with the two figures of the speed-up."""
    return "/".join(figure(result.round_trips[name]) for name in (result.best_peer, SIDEWIRE)
                    if name in result.round_trips)


def print_cases(results: list[Result]) -> None:
    seen = dict.fromkeys(name for result in results for name in (*result.times, *result.faults))
    names = sorted(seen, key=lambda name: name == SIDEWIRE)
    print_row("ns", [*names, "speed-up", "limit", "round trips"])
    for result in results:
        print_row(result.title, [*(result.faults.get(name) or figure(result.times.get(name)) for name in names),
                                 f"{ratio_text(result.speedup)}x" if result.speedup else "", figure(result.limit),
                                 trips(result)])


def print_growth(results: list[Result]) -> None:
    by_title = {result.title: result for result in results if result.group == "growth" and SIDEWIRE in result.times}
    pairs = [(small, by_title[f"{title}0"]) for title, small in by_title.items() if f"{title}0" in by_title]
    if pairs:
        print()
        print_row("At ten times the size", ["time", "KiB before", "KiB after"])
    for small, large in pairs:
        print_row(small.title.removesuffix("_x1"), [f"{large.times[SIDEWIRE] / small.times[SIDEWIRE]:.1f}x",
                                                    figure(small.kilobytes), figure(large.kilobytes)])


def print_means(results: list[Result]) -> None:
    by_group: dict[str, list[float]] = defaultdict(list)
    for result in results:
        by_group[f"{result.group} {result.flavour}"] += [ratio for ratio, _ in raced([result])]
    by_group["all"] = [ratio for ratio, _ in raced(results)]
    print()
    for group, ratios in by_group.items():
        if ratios:
            print(f"{group}: geometric mean {statistics.geometric_mean(ratios):.2f}x,"
                  f" worst {ratio_text(min(ratios))}x of {len(ratios)}")


def print_worst(results: list[Result], count: int) -> None:
    worst = raced(results)[:count]
    if worst:
        print()
        print_row("The worst cases", ["speed-up", "best peer", "its ns", "our ns", "limit", "round trips"])
    for ratio, result in worst:
        peer = str(result.best_peer)
        print_row(result.title, [f"{ratio_text(ratio)}x", peer, figure(result.times[peer]),
                                 figure(result.times[SIDEWIRE]), figure(result.limit), trips(result)])


def print_run(results: list[Result], worst: int) -> None:
    print_cases(results)
    print_growth(results)
    print_means(results)
    print_worst(results, worst)
    for result in results:
        if SIDEWIRE in result.faults:
            print(f"Sidewire: {result.title}: {result.faults[SIDEWIRE]}")
