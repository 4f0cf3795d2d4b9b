"""Starting nsmpi as users do, under each MPI installation, and comparing what it writes."""

import ctypes.util
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import psutil
import pytest

from nsmpi.runfile import RunFile

TIMEOUT = 180  # s; reached only by a hang

# Two scenarios with unlike columns, and a number of walkers that few rank counts divide.
SMALL_STUDY = """
[constraints.radius]
type = "radius"
mass = 1.4
radius = [11.9, 0.875]

[scenarios.filter]
walkers = 2

[scenarios.measured]
walkers = 3
constraints = ["radius"]

[sampler]
burn_in = 700
steps = 1500
thin = 3
seed = 7
"""

PYTHON_STUDY = """
[constraints.mine]
type = "python"
file = "mine.py"

[scenarios.mine]
walkers = 2
constraints = ["mine"]

[sampler]
burn_in = 100
steps = 5000
"""


def require(condition, what):
    """Skip a test that lacks `what`; in CI, fail it."""
    if not condition:
        (pytest.fail if os.environ.get("NSMPI_TEST_REQUIRE") else pytest.skip)(f"needs {what}")


@dataclass(frozen=True)
class Installation:
    """An environment that holds nsmpi, and the launcher of its MPI library."""

    prefix: Path
    mpiexec: tuple[str, ...]
    variables: dict[str, str] = field(default_factory=dict)

    def launcher(self, ranks):
        """No launcher for `ranks` = 0."""
        return [*self.mpiexec, "-n", str(ranks)] if ranks else []

    @contextmanager
    def start(self, ranks, *words, program="nsmpi", wrapper=(), env=None, **options):
        """A running job; what is left of it afterwards is killed."""
        command = [*wrapper, *self.launcher(ranks), self.prefix / "bin" / program, *words]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        variables = os.environ | self.variables | (env or {})
        with subprocess.Popen(
            list(map(str, command)), text=True, env=variables, **pipes | options
        ) as job:
            try:
                yield job
            finally:
                if job.poll() is None:
                    send(signal.SIGKILL, [*descendants(job), psutil.Process(job.pid)])

    def run(self, ranks, *words, status=0, **options):
        with self.start(ranks, *words, **options) as job:
            return finish(job, status)


def finish(job, status):
    """Wait for the job, and check its exit status (None: any but 0)."""
    out, err = job.communicate(timeout=TIMEOUT)
    as_expected = job.returncode != 0 if status is None else job.returncode == status
    assert as_expected, f"status {job.returncode} from {job.args}\n{out}\n{err}"
    return subprocess.CompletedProcess(job.args, job.returncode, out, err)


def own():
    """The environment that runs the tests."""
    mpiexec = Path(sys.prefix, "bin", "mpiexec")
    found = mpiexec if mpiexec.exists() else shutil.which("mpiexec")
    require(found, "an mpiexec (pip install mpich)")
    return Installation(Path(sys.prefix), (str(found),))


def parallel_h5py():
    """An environment made from environment.yml, named by NSMPI_TEST_CONDA."""
    prefix = Path(os.environ.get("NSMPI_TEST_CONDA", "unset")).absolute()
    require((prefix / "bin/nsmpi").exists(), "NSMPI_TEST_CONDA, an environment with parallel h5py")
    return Installation(prefix, (str(prefix / "bin/mpiexec"),))


def open_mpi():
    """This environment, with mpi4py loading the system's Open MPI."""
    mpiexec, library = shutil.which("mpiexec.openmpi"), ctypes.util.find_library("mpi")
    require(mpiexec and library, "Debian's openmpi-bin")
    variables = {
        "MPI4PY_LIBMPI": library,
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    }
    return Installation(Path(sys.prefix), (mpiexec, "--oversubscribe"), variables)


def descendants(job):
    try:
        return psutil.Process(job.pid).children(recursive=True)
    except psutil.NoSuchProcess:
        return []


def ranks_of(job):
    """The job's processes, in order of rank."""
    found = {}
    for process in descendants(job):
        with suppress(psutil.Error):
            variables = process.environ()
            if rank := variables.get("PMI_RANK", variables.get("OMPI_COMM_WORLD_RANK")):
                found.setdefault(int(rank), process)
    return [found[rank] for rank in sorted(found)] or [psutil.Process(job.pid)]


def send(number, processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)


def wait_until(condition, job=None, poll=0.02):
    """True once `condition()` holds; False if the job ends first."""
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        if job and job.poll() is not None:
            return False
        assert time.monotonic() < deadline, "timed out"
        time.sleep(poll)
    return True


def step_of(path):
    """The step of the last checkpoint; -1 while there is no file."""
    if not Path(path).exists():
        return -1
    with RunFile(path) as run:
        return max(run.progress(name).step for name in run.scenarios)


def assert_is_start_of(path, reference):
    """Every complete draw in `path` is, bit for bit, that of `reference`."""
    with RunFile(path) as run, RunFile(reference) as whole:
        for name in run.scenarios:
            assert run.columns(name) == whole.columns(name)
            for column in run.columns(name):
                expected = whole.read(name, column, slice(run.complete(name)))
                assert run.read(name, column).tobytes() == expected.tobytes(), (name, column)


def assert_same_run(path, reference):
    """Both are finished, with the same draws, acceptance, evidence and walker states."""
    assert_is_start_of(path, reference)
    with RunFile(path) as run, RunFile(reference) as whole:
        assert not run.partial and not whole.partial
        assert run.scenarios == whole.scenarios
        for name in run.scenarios:
            assert run.complete(name) > 0
            assert run.shape(name) == whole.shape(name)
            assert run.progress(name) == whole.progress(name)
            np.testing.assert_array_equal(run.acceptance(name), whole.acceptance(name))
            for file in (run, whole):
                assert set(file.hdf5[f"_run/scenarios/{name}/complete"]) == {run.complete(name)}
            ours, theirs = (
                file.hdf5[f"_run/scenarios/{name}/states"][file.commits % 2]
                for file in (run, whole)
            )
            assert ours.tobytes() == theirs.tobytes()
