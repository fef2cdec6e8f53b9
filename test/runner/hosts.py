"""The MPI libraries that Sidewire runs in and is compared with: how to compile for and launch each."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
PEERS = Path(os.environ.get("PEERS_DIR", CACHE / "mpi-peers"))

UCX_OVER_TCP = {"UCX_TLS": "tcp,self", "UCX_NET_DEVICES": "lo"}
UCX_OVER_VERBS = {"UCX_TLS": "rc_verbs,ud_verbs,self"}  # RC connects through UD.
DEVICES = {
    "auto": {"SIDEWIRE_DEVICE": "auto"},
    "ucx": {"SIDEWIRE_DEVICE": "ucx"},
    "tcp": {"SIDEWIRE_DEVICE": "ucx", **UCX_OVER_TCP},
    "cluster": {"SIDEWIRE_DEVICE": "auto"},
    "verbs": {"SIDEWIRE_DEVICE": "ucx", **UCX_OVER_VERBS},
}


@dataclass(frozen=True)
class Host:
    name: str
    package: str
    compilers: dict[str, list[str]]  # By language: c, c++ or fortran.
    libraries: dict[str, list[str]]
    launcher: list[str]
    bound: list[str]  # The launcher's options that give each rank a core, and that leave ranks free.
    unbound: list[str]
    over_tcp: dict[str, str]  # Settings that take the host's own traffic off shared memory.
    env: dict[str, str] = field(default_factory=dict)
    python: str | None = None  # An interpreter whose mpi4py was built for this host.
    devices: tuple[str, ...] = tuple(DEVICES)

    @property
    def over_verbs(self) -> dict[str, str]:
        """Settings that put the host's own traffic on Soft-RoCE."""
        if self.name == "impi":
            return {}
        return OPEN_MPI_OVER_VERBS if self.abi == "openmpi" else MPICH_OVER_VERBS

    @property
    def abi(self) -> str:
        """As `sidewire run --host` names it."""
        return "abi" if self.name == "abi" else "openmpi" if self.name.startswith("ompi") else "mpich"


OPEN_MPI_OPTIONS = ["--allow-run-as-root", "--oversubscribe"]
OPEN_MPI_BINDING = (["--bind-to", "core:overload-allowed"], ["--bind-to", "none"])
OPEN_MPI_OVER_TCP = {"OMPI_MCA_btl": "tcp,self", "OMPI_MCA_btl_tcp_if_include": "lo", "OMPI_MCA_pml": "ob1",
                     "OMPI_MCA_coll": "^sm,han,ucc", **UCX_OVER_TCP}
OPEN_MPI_OVER_VERBS = {"OMPI_MCA_pml": "ucx", "OMPI_MCA_btl": "vader,self", "OMPI_MCA_mtl": "^ofi,psm,psm2",
                       "OMPI_MCA_opal_common_ucx_tls": "any", "OMPI_MCA_opal_common_ucx_devices": "any"}
HYDRA_BINDING: tuple[list[str], list[str]] = (["-bind-to", "core"], [])
MPICH_OVER_TCP = {"MPIR_CVAR_NOLOCAL": "1", **UCX_OVER_TCP}
MPICH_OVER_VERBS = {"MPIR_CVAR_NOLOCAL": "1"}
INTEL_OVER_TCP = {"I_MPI_FABRICS": "ofi", "FI_PROVIDER": "tcp", "FI_TCP_IFACE": "lo",
                  "FI_PROVIDER_PATH": str(PEERS / "impi" / "lib"), "I_MPI_COLL_INTRANODE": "pt2pt",
                  **UCX_OVER_TCP}
INTEL_ENV = {"I_MPI_ROOT": str(PEERS / "impi"), "I_MPI_FABRICS": "shm",
             "PATH": f"{PEERS / 'impi' / 'bin'}:{os.environ['PATH']}"}


def debian(name: str, package: str, options: list[str], binding: tuple[list[str], list[str]],
           over_tcp: dict[str, str], python: str | None = None) -> Host:
    wrappers = {"c": "mpicc", "c++": "mpicxx", "fortran": "mpif90"}
    return Host(name, package, {language: [f"{tool}.{package}"] for language, tool in wrappers.items()},
                {language: [] for language in wrappers}, [f"mpiexec.{package}", *options], *binding, over_tcp,
                python=python)


def conda(name: str, package: str, options: list[str], binding: tuple[list[str], list[str]],
          over_tcp: dict[str, str], fortran: list[str], headers: str = "",
          env: dict[str, str] | None = None) -> Host:
    """conda-forge's wrappers call conda's own compilers, so the system's are given the paths instead."""
    lib = PEERS / name / "lib"
    include = f"-I{PEERS / (headers or name) / 'include'}"
    link = [f"-L{lib}", f"-Wl,-rpath,{lib}", "-lmpi"]
    return Host(name, package,
                {"c": ["gcc", include], "c++": ["g++", include], "fortran": ["gfortran", include, f"-I{lib}"]},
                {"c": link, "c++": link, "fortran": [*fortran, *link]},
                [str(PEERS / name / "bin" / "mpiexec"), *options], *binding, over_tcp, env or {})


DEBIAN_HOSTS = [
    debian("ompi4", "openmpi", OPEN_MPI_OPTIONS, OPEN_MPI_BINDING, OPEN_MPI_OVER_TCP, "/usr/bin/python3"),
    debian("mpich4", "mpich", [], HYDRA_BINDING, MPICH_OVER_TCP),
]
CONDA_HOSTS = [
    conda("ompi5", "openmpi=5", OPEN_MPI_OPTIONS, OPEN_MPI_BINDING, OPEN_MPI_OVER_TCP,
          ["-lmpi_usempif08", "-lmpi_usempi_ignore_tkr", "-lmpi_mpifh"]),
    conda("mpich5", "mpich=5", [], HYDRA_BINDING, MPICH_OVER_TCP, ["-lmpifort"]),
    # The UCX that comes with it cannot use TCP over loopback. On Soft-RoCE its jobs did not end.
    replace(conda("mvapich", "mvapich", [], HYDRA_BINDING, MPICH_OVER_TCP, ["-lmpifort"]), devices=("auto", "cluster")),
    # Intel's package is the run-time alone; it shares MPICH's binary interface.
    # Under test/hosts/cluster its ranks still share a node.
    replace(conda("impi", "impi_rt", [], ([], []), INTEL_OVER_TCP, ["-lmpifort"], "mpich5", INTEL_ENV),
            devices=("auto", "ucx", "tcp", "verbs")),
]
LIBRARIES = {host.name: host for host in DEBIAN_HOSTS + CONDA_HOSTS}


def through_standard_abi(host: Host) -> Host:
    languages = ("c", "c++")
    return replace(host, name="abi",
                   compilers={language: [*host.compilers[language], "-DMPI_ABI"] for language in languages},
                   libraries={language: [*host.libraries[language][:-1], "-lmpi_abi"] for language in languages})


HOSTS = {**LIBRARIES, "abi": through_standard_abi(LIBRARIES["mpich5"])}
