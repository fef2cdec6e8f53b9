"""The benchmark's groups: what runs each, and beside which libraries."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Group:
    about: str
    program: Literal["c", "fortran", "python", "imb"] = "c"
    beside: Literal["peers", "host", "nothing"] = "peers"
    ranks: int = 2
    has_flavours: bool = True
    is_race: bool = True  # Otherwise its ratios enter no mean or ranking.


CORE = {
    "small": Group("single words"),
    "contiguous": Group("runs of 2 KiB to 8 MiB"),
    "strided": Group("derived types that are kept"),
    "fresh": Group("derived types made for each operation"),
    "sync": Group("epochs, and a window's life"),
    "busy": Group("a target that computes"),
    "collective": Group("allreduce and scatter", has_flavours=False),
}
WIDE = {
    "operations": Group("every operation and width; fetching and request forms"),
    "shapes": Group("bytes, irregular and nested types, applications' types, many live types"),
    "lists": Group("long index lists made for each operation", beside="host"),
    "traffic": Group("the caller as target; both ranks at once"),
    "threads": Group("MPI_THREAD_MULTIPLE"),
    "ranks4": Group("four ranks at once", ranks=4),
    "ranks8": Group("eight ranks at once", ranks=8),
    "armci": Group("sidewire.h against fresh datatypes"),
    "fortran": Group("calls through mpif.h", program="fortran"),
    "mpi4py": Group("NumPy arrays", program="python", beside="host"),
    "growth": Group("time and memory at ten times the size", beside="nothing", is_race=False),
    "idle": Group("a compute loop while windows are open", beside="host", is_race=False),
}
IMB = {
    "imb-rma": Group("Intel's IMB-RMA on Intel MPI", program="imb", beside="host", has_flavours=False),
    "imb-nbc": Group("Intel's IMB-NBC on Intel MPI", program="imb", beside="host", has_flavours=False),
}
GROUPS = {**CORE, **WIDE, **IMB}
SETS = {"core": list(CORE), "wide": list(WIDE), "imb": list(IMB)}
