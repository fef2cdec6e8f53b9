"""Transfers between NumPy arrays through mpi4py. Its arguments and output are those of bench/rma."""

import fnmatch
import os
import random
import statistics
import sys
import timeit
from collections.abc import Callable
from importlib import import_module
from typing import Any

numpy = import_module("numpy")
MPI = import_module("mpi4py.MPI")
WORLD = MPI.COMM_WORLD
FLAVOUR, SEED = sys.argv[2], int(sys.argv[3])


def vary(size: int) -> int:
    return random.randint(size - size // 4, size + size // 4) if SEED else size


def seconds_a_step(step: Callable[[], object]) -> float:
    steps = 1
    while timeit.timeit(step, number=steps) < 0.001:
        steps *= 2
    return statistics.median(timeit.repeat(step, number=steps, repeat=5 if steps > 1 else 1)) / steps


class Cube:
    """A window over a cube of doubles, and a private cube beside it."""

    def __init__(self, side: int) -> None:
        self.shape = (side,) * 3
        self.private, self.exposed = numpy.zeros(self.shape), numpy.zeros(self.shape)
        self.base = 0
        if FLAVOUR == "allocate":
            self.win = MPI.Win.Allocate(self.private.nbytes, 1, comm=WORLD)
            self.exposed = numpy.frombuffer(self.win.tomemory()).reshape(self.shape)
        elif FLAVOUR == "create":
            self.win = MPI.Win.Create(self.exposed, 1, comm=WORLD)
        else:
            self.win = MPI.Win.Create_dynamic(comm=WORLD)
            self.win.Attach(self.exposed)
            self.base = WORLD.bcast(MPI.Get_address(self.exposed), root=1)

    def settle(self) -> None:
        self.win.Sync()
        WORLD.Barrier()
        self.win.Sync()

    def corner(self, sizes: tuple[int, ...]) -> Any:
        return MPI.DOUBLE.Create_subarray(self.shape, sizes, (0, 0, 0)).Commit()

    def is_right(self, verb: str, step: Callable[[], None], part: tuple[slice, ...]) -> bool:
        values = numpy.arange(1.0, self.private[part].size + 1).reshape(self.private[part].shape)
        self.private[part], self.exposed[part] = values, -3 * values
        self.settle()
        if WORLD.rank == 0:
            step()
        self.settle()
        actual = self.exposed if WORLD.rank else self.private
        factor = {"put": (1, 1), "get": (-3, -3), "acc": (1, -2)}[verb][WORLD.rank]
        return bool(WORLD.allreduce(numpy.array_equal(actual[part], factor * values), MPI.LAND))

    def time(self, name: str, verb: str, sizes: tuple[int, ...], fresh: bool) -> None:
        call = {"put": self.win.Put, "get": self.win.Get, "acc": self.win.Accumulate}[verb]
        kept = MPI.DOUBLE if sizes == (1, 1, 1) else self.corner(sizes)

        def step() -> None:
            datatype = self.corner(sizes) if fresh else kept
            call((self.private, 1, datatype), 1, (self.base, 1, datatype))
            self.win.Flush(1)
            if fresh:
                datatype.Free()

        right = self.is_right(verb, step, tuple(slice(size) for size in sizes))
        if WORLD.rank == 0:
            print(name, f"{seconds_a_step(step) * 1e9:.1f}" if right else "wrong", flush=True)
        WORLD.Barrier()


def main() -> None:
    random.seed(SEED)
    side = vary(64)
    cube = Cube(side)
    cube.win.Lock_all()
    for shape, sizes, fresh in [("8B", (1, 1, 1), False), ("face", (side, side, 1), False),
                                ("block", (vary(24), vary(24), vary(24)), False),
                                ("fresh_tile", (1, vary(8), vary(8)), True)]:
        for verb in ("put", "get", "acc"):
            if fnmatch.fnmatch(f"{verb}_{shape}", os.environ.get("BENCH_CASES", "*")):
                cube.time(f"{verb}_{shape}", verb, sizes, fresh)
    cube.win.Unlock_all()
    if WORLD.rank == 0:
        print("served by", "Sidewire" if cube.win.Get_info().Get("sidewire_version") else "the host")
    cube.win.Free()


if __name__ == "__main__":
    main()
