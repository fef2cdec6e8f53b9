"""Fetches, mends, configures and builds MPICH's test suite in a cache outside the repository."""

import hashlib
import os
import platform
import re
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from runner.hosts import CACHE, Host

SUITES = CACHE / "sidewire-conformance"
# The folders to run, and a pattern for the programs that are wanted from each.
FOLDERS = {"rma": "", "threads/rma": "", "errors/rma": "", "f77/rma": "", "f90/rma": "",
           "coll": "allred|scatter|barrier|nonblocking"}
OPTIONS = ["--enable-strictmpi", "--enable-fortran=f77,f90", "--enable-threads=multiple", "--disable-cxx",
           "--disable-spawn", "--disable-romio", "--disable-part", "--disable-maintainer-mode",
           "FFLAGS=-O2 -fallow-argument-mismatch", "FCFLAGS=-O2 -fallow-argument-mismatch"]
# Where the suite assumes MPICH: MPI-1 calls that Open MPI removed, datatypes kept in an int,
# and functions that Open MPI's mpif.h has already declared.
OPEN_MPI_MENDS = [
    ("dtpools/src/dtpools_custom.c", r"\bMPI_Type_(hvector|hindexed)\b", r"MPI_Type_create_\1"),
    ("coll/nonblocking[23].c", r"\bint (\*(?:send|recv)types)", r"MPI_Datatype \1"),
    ("f77/rma/aintf.f", r".*external :: MPI_Aint_.*\n", ""),
]


@dataclass(frozen=True)
class Entry:
    folder: str
    program: str
    ranks: int
    arguments: list[str]
    env: dict[str, str]
    seconds: int

    def __str__(self) -> str:
        return " ".join([f"{self.folder}/{self.program}", str(self.ranks), *self.arguments])


def run_logged(command: list[str], folder: Path) -> bool:
    with (folder / "build.log").open("a") as log:
        return subprocess.run(command, cwd=folder, stdout=log, stderr=log, check=False).returncode == 0


def debian_tarball() -> Path:
    """Asks the system's own mirror for the source package, without touching apt's configuration."""
    folder = SUITES / "debian"
    if not any(folder.glob("mpich_*.orig.tar.*z")):
        (folder / "lists" / "partial").mkdir(parents=True, exist_ok=True)
        binary = subprocess.check_output(["apt-get", "download", "--print-uris", "mpich"], cwd=folder, text=True)
        mirror = binary.strip("'").partition("/pool/")[0]
        release = platform.freedesktop_os_release()["VERSION_CODENAME"]
        (folder / "sources.list").write_text(f"deb-src {mirror} {release} main\n")
        apt = ["apt-get", "-qq", f"-oDir::Etc::SourceList={folder}/sources.list", "-oDir::Etc::SourceParts=-",
               f"-oDir::State::Lists={folder}/lists", f"-oDir::Cache={folder}", "-oAPT::Sandbox::User=root"]
        subprocess.run([*apt, "update"], check=True)
        subprocess.run([*apt, "source", "--download-only", "mpich"], cwd=folder, check=True)
    return next(folder.glob("mpich_*.orig.tar.*z"))


def unpack(source: Path, suite: Path) -> None:
    shutil.rmtree(suite, ignore_errors=True)
    if source.is_dir():
        shutil.copytree(source / "test" / "mpi", suite)
    else:
        suite.mkdir(parents=True)
        subprocess.run(["tar", "--extract", "--no-same-owner", f"--file={source}", "--strip-components=3",
                        "--wildcards", "--no-wildcards-match-slash", "*/test/mpi"], cwd=suite, check=True)


def mend_for_open_mpi(suite: Path) -> None:
    for pattern, fault, mended in OPEN_MPI_MENDS:
        for path in suite.glob(pattern):
            path.write_text(re.sub(fault, mended, path.read_text()))


def configured_suite(source: Path | None, host: Host) -> Path:
    source = source.resolve() if source else debian_tarball()
    if not (source.is_file() or (source / "test" / "mpi" / "configure").exists()):
        raise SystemExit(f"{source} is neither a tarball nor a tree that holds test/mpi/configure")
    suite = SUITES / f"{host.name}-{hashlib.sha256(bytes(source)).hexdigest()[:8]}"
    if not (suite / "configured").exists():
        print(f"Configuring the suite in {suite}", flush=True)
        unpack(source, suite)
        if host.package.startswith("openmpi"):
            mend_for_open_mpi(suite)
        c, fortran = (shlex.join(host.compilers[language]) for language in ("c", "fortran"))
        tools = [f"CC={c}", f"MPICC={c}", *(f"{name}={fortran}" for name in ("F77", "MPIF77", "FC", "MPIFC")),
                 f"LIBS={shlex.join(host.libraries['fortran'])}", f"MPIEXEC={host.launcher[0]}"]
        if not run_logged(["./configure", *OPTIONS, *tools], suite):
            raise SystemExit(f"The suite's configure failed: see {suite / 'build.log'}")
        (suite / "configured").touch()
    return suite


def parse_entry(folder: str, line: str) -> Entry:
    program, ranks, *words = line.split()
    options = [word.partition("=") for word in words]
    return Entry(folder, program, int(ranks), [value for key, _, value in options if key == "arg"],
                 dict(value.split("=", 1) for key, _, value in options if key == "env"),
                 next((int(value) for key, _, value in options if key == "timeLimit"), 180))


def read_entries(suite: Path) -> list[Entry]:
    """Entries marked strict=false test MPICH's own extensions, and are left out."""
    lines = [(folder, line.partition("#")[0]) for folder in FOLDERS
             for name in ("testlist", "testlist.dtp") if (suite / folder / name).exists()
             for line in (suite / folder / name).read_text().splitlines()]
    entries = [parse_entry(folder, line) for folder, line in lines if line.strip() and "strict=false" not in line]
    return [entry for entry in entries if re.search(FOLDERS[entry.folder], entry.program)]


def build_programs(suite: Path, entries: list[Entry]) -> None:
    """A program that cannot be built is simply missing afterwards, and fails its entries."""
    make = ["make", "--keep-going", f"--jobs={os.cpu_count()}"]
    for library in ("dtpools", "util"):
        run_logged([*make, "-C", library], suite)
    for folder in FOLDERS:
        missing = {entry.program for entry in entries
                   if entry.folder == folder and not (suite / folder / entry.program).exists()}
        if missing:
            run_logged([*make, "-C", folder, *sorted(missing)], suite)
