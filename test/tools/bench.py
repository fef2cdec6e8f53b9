#!/usr/bin/env python3
"""sidewire bench prints both times of every case, and refuses a job that is no comparison."""

import re

from cases import SIDEWIRE, output, run, run_cases

BENCH = [SIDEWIRE, "bench", "--mpicc", "mpicc.openmpi", "mpiexec.openmpi", "--oversubscribe", "-n"]


def each_speed_up_is_the_ratio_of_its_times() -> None:
    table = output(*BENCH, "2")
    rows = re.findall(r" ([\d.]+) +([\d.]+) +([\d.]+)x$", table, re.MULTILINE)
    assert len(rows) > 20 and table.count("geometric mean") == 5, table
    for host, sidewire, ratio in rows:
        assert abs(float(host) / float(sidewire) - float(ratio)) < 0.01, table


def one_rank_is_refused() -> None:
    done = run(*BENCH, "1")
    assert done.returncode == 1 and "two ranks" in done.stderr, done


if __name__ == "__main__":
    run_cases(each_speed_up_is_the_ratio_of_its_times, one_rank_is_refused)
