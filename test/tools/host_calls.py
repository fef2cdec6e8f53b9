#!/usr/bin/env python3
"""Every function of the host's that takes a window, a request or a communicator is intercepted, or
host_calls.txt says why it need not be."""

import re
import tempfile
from pathlib import Path

from cases import exported_names, output, run_cases
from hosted import HERE, HOST, LOADER, compiled

# With MPICH's names for its language bindings, but without the PMPI twins and Fortran's capitals.
FUNCTION = r"(MPIX?|MPII|OMPI|MVP|I_MPI)_[A-Z]\w*[a-z]\w*"
HANDLE = r"\bMPIO?_(Win|Request|Comm)\b"


def host_functions() -> set[str]:
    loaded = output("ldd", compiled("program", HERE / "program.c"))
    library = re.findall(r"\blibmpi(?:ch|_abi)?\.so\S* => (\S+)", loaded)[0]
    symbols = re.findall(r" [TWi] (\w+)$", output("nm", "--dynamic", "--defined-only", library), re.MULTILINE)
    return {name for name in symbols if re.fullmatch(FUNCTION, name)}


def prototypes() -> dict[str, str]:
    with tempfile.TemporaryDirectory() as folder:
        listing = Path(folder) / "prototypes"
        extensions = ["-include", "mpi.h", "-include", "mpi-ext.h"] if HOST.abi == "openmpi" else []
        output(*HOST.compilers["c"], *extensions, "-aux-info", listing, "-c", HERE / "program.c", "-o", f"{listing}.o")
        return {found[1]: found[0] for found in re.finditer(r"extern [^(]*?(\w+) \(.*", listing.read_text())}


def patterns() -> list[str]:
    lines = (HERE / "host_calls.txt").read_text().splitlines()
    return [pattern for line in lines if line.startswith(" ") for pattern in line.split()]


def every_call_on_a_handle_is_classified() -> None:
    declared = prototypes()
    # One that the headers lack may take anything.
    calls = {name for name in host_functions() if name not in declared or re.search(HANDLE, declared[name])}
    assert {"MPI_Put", "MPI_Wait", "MPI_Send"} <= calls and "MPI_Wtime" not in calls
    classified = re.compile(f"({'|'.join(patterns())})(_c)?")
    unknown = sorted(name for name in calls - set(exported_names(LOADER)) if not classified.fullmatch(name))
    assert not unknown, f"intercept these, or say in host_calls.txt why not: {' '.join(unknown)}"


if __name__ == "__main__":
    run_cases(every_call_on_a_handle_is_classified)
