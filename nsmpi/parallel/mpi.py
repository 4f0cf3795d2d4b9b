"""The ranks of a job. This is the only module that imports mpi4py, and only when ranks exist.

Ranks wait for each other in `World.meet` alone. A rank that fails comes to the next meeting with
its failure, so all ranks learn of it, one prints it, and all leave with the same status.
"""

import math
import os
import sys
import threading
import time
import warnings
from array import array
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, NoReturn, TypeVar

from nsmpi.errors import InputError
from nsmpi.parallel.failures import BAD_INPUT, Failure
from nsmpi.parallel.launcher import Launcher, find_launcher

T = TypeVar("T")

MEETING_VALUES = 4
PATIENCE = 5.0  # s that a failed rank waits for the others before it aborts them
SPIN = 2e-4  # s of polling before a waiting rank starts to sleep
NAP = 5e-4  # s


class PeerFailed(Exception):
    """Another rank failed, and reports the cause."""


class World:
    """All ranks of the job; `comm` is None for a process that runs alone, without MPI."""

    def __init__(self, comm: Any = None) -> None:
        self.comm = comm
        self.rank: int = comm.rank if comm else 0
        self.size: int = comm.size if comm else 1
        self.is_root = self.rank == 0
        self._meetings = comm.Dup() if self.size > 1 else None
        self._status: int | None = None  # The agreed exit status, once a rank has failed.

    def meet(self, *values: float) -> list[float]:
        """Wait for every rank, and give the maximum of each value over the ranks."""
        failed, maxima = self._reduce(0, values, math.inf)
        if failed:
            self._status = failed % 256
            raise PeerFailed
        return maxima

    def from_root(self, compute: Callable[[], T]) -> T:
        """Call `compute` on rank 0 only, and give its result to every rank."""
        value: Any = compute() if self.is_root else None
        self.meet()
        shared: T = self.comm.bcast(value) if self.size > 1 else value
        return shared

    def gather(self, value: T) -> list[T]:
        """Every rank's value on rank 0, and an empty list on the others."""
        self.meet()
        return (self.comm.gather(value) or []) if self.size > 1 else [value]

    def fail(self, error: BaseException) -> int:
        """Tell all ranks of `error`; the lowest that failed prints. Gives the common status."""
        if self._status is None:
            failure = Failure.of(error)
            mine = 256 * (self.size - self.rank) + failure.status
            try:
                first, _ = self._reduce(mine, (), PATIENCE)
            except TimeoutError:
                self.abort(error)
            if first == mine:
                print(failure.text, file=sys.stderr, flush=True)
            self._status = first % 256
        return self._status

    def abort(self, error: BaseException) -> NoReturn:
        """Print `error` and kill every rank, for when they cannot be brought to a meeting."""
        failure = Failure.of(error)
        print(failure.text, file=sys.stderr, flush=True)
        time.sleep(0.2)  # The launcher drops output that it has not yet forwarded.
        self.comm.Abort(failure.status)
        os._exit(failure.status)

    @contextmanager
    def deadline(self, seconds: float, error: BaseException) -> Iterator[None]:
        """End this rank if the block, a library's collective call, has not returned in time.

        `error` is the cause that is printed, unless the ranks have already agreed on one.
        """

        def give_up() -> None:
            failure = Failure.of(error)
            if self._status is None and self.is_root:
                print(failure.text, file=sys.stderr, flush=True)
            time.sleep(0.2 if self.is_root else 1)  # The launcher must first forward that line.
            os._exit(self._status or failure.status)

        timer = threading.Timer(seconds, give_up)
        if self.size > 1:
            timer.start()
        try:
            yield
        finally:
            timer.cancel()

    def disband(self) -> None:
        """The other ranks have left, or will come to no meeting: go on alone."""
        self.rank, self.size, self.is_root, self._meetings = 0, 1, True, None

    def _reduce(
        self, failed: int, values: tuple[float, ...], patience: float
    ) -> tuple[int, list[float]]:
        if self._meetings is None:
            return failed, list(values)
        message = array("d", [failed, *values, *[0] * (MEETING_VALUES - len(values))])
        request = self._meetings.Iallreduce(library().IN_PLACE, message, library().MAX)
        start = time.monotonic()
        # A blocking call would spin, and take the core from a rank that shares it.
        while not request.Test():
            waited = time.monotonic() - start
            if waited > patience:
                raise TimeoutError
            if waited > SPIN:
                time.sleep(NAP)
        return int(message[0]), message[1 : 1 + len(values)].tolist()


@cache
def library() -> Any:
    """mpi4py's MPI module, loaded but not yet initialised."""
    try:
        import mpi4py

        mpi4py.rc(initialize=False, finalize=True)
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        raise InputError(
            f"no MPI library could be loaded ({str(error).splitlines()[0]}): load your site's "
            "MPI module, or on a laptop run `pip install mpich`"
        ) from error
    return MPI


def library_name() -> str:
    name, version = library().get_vendor()
    return f"{name} {'.'.join(map(str, version))}"


def start() -> World:
    """Initialise MPI, and check that the launcher's processes form one job."""
    global _world
    launcher, MPI = find_launcher(), library()
    if launcher and _mpich_lacks_pmix():
        raise _mismatch(launcher)
    if not MPI.Is_initialized():
        with warnings.catch_warnings(action="ignore"):  # mpi4py's own hint at a mismatch
            MPI.Init_thread(MPI.THREAD_FUNNELED)
    if launcher and MPI.COMM_WORLD.size == 1 and (launcher.rank > 0 or (launcher.size or 1) > 1):
        raise _mismatch(launcher)
    _world = World(MPI.COMM_WORLD)
    return _world


def _mpich_lacks_pmix() -> bool:
    """Under a PMIx launcher, such an MPICH dies within MPI_Init, with an "internal error"."""
    needs_pmix = "PMIX_NAMESPACE" in os.environ and "PMI_RANK" not in os.environ
    build = library().Get_library_version().lower()
    return needs_pmix and "mpich configure" in build and "pmix" not in build


def _mismatch(launcher: Launcher) -> InputError:
    plugin = "pmix" if library_name().startswith("Open MPI") else "pmi2"
    return InputError(
        f"the launcher does not match the MPI library: {launcher.name} started "
        f"{launcher.size or 'several'} processes, but {library_name()} cannot join them into one "
        f"job; use that library's own mpiexec, or `srun --mpi={plugin}`"
    )


_world: World | None = None


def world() -> World:
    """The job that this process belongs to. MPI starts only if a launcher started several."""
    if _world is not None:
        return _world
    launcher = find_launcher()
    return World() if launcher is None or launcher.size == 1 else start()


def leave() -> None:
    """Wait until every rank has done its work, so that none is gone when another fails."""
    if _world is not None:
        _world.meet()


def report_failure(error: BaseException) -> int:
    """Print the cause once for the whole job, and give the exit status."""
    if _world is not None:
        return _world.fail(error)
    failure, launcher = Failure.of(error), find_launcher()
    if launcher and launcher.rank > 0 and failure.status == BAD_INPUT:
        # Every process has the same bad input. The launcher may kill the first one, which
        # prints, as soon as another exits.
        time.sleep(2)
    else:
        print(failure.text, file=sys.stderr, flush=True)
    return failure.status
