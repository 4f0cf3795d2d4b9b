"""What the environment says about the launcher (mpiexec, srun) that started this process."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

# Innermost first, since an mpiexec inside a job inherits the variables of srun.
# SLURM_NTASKS describes the allocation, and is no sign of a launcher.
SIGNS = (
    ("Open MPI's mpiexec", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("MPICH's mpiexec or srun --mpi=pmi2", "PMI_RANK", "PMI_SIZE"),
    ("srun", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
    ("a PMIx launcher", "PMIX_RANK", None),
    ("Cray PALS", "PALS_RANKID", None),
    ("aprun", "ALPS_APP_PE", None),
)
PROGRAMS = ("mpiexec", "mpirun", "prterun", "orterun")


@dataclass(frozen=True)
class Launcher:
    name: str
    rank: int
    size: int | None  # None where the launcher does not say


def find_launcher() -> Launcher | None:
    for name, rank, size in SIGNS:
        if rank in os.environ and (size is None or size in os.environ):
            return Launcher(name, int(os.environ[rank]), int(os.environ[size]) if size else None)
    return None


def own_mpiexec() -> str:
    """That of this environment, if it has one: the first on PATH may be another library's."""
    path = Path(sys.prefix, "bin", "mpiexec")
    return str(path) if path.exists() else "mpiexec"


def stderr_reaches_terminal() -> bool:
    """A rank's stderr is a pipe to mpiexec, so look at mpiexec's own, where /proc shows it."""
    if sys.stderr.isatty():
        return True
    process = Path("/proc", str(os.getppid()))
    try:
        while not (process / "comm").read_text().startswith(PROGRAMS):
            parent = (process / "stat").read_text().rpartition(")")[2].split()[1]
            process = process.with_name(parent)
        return str((process / "fd/2").readlink()).startswith(("/dev/pts/", "/dev/tty"))
    except OSError:
        return False
