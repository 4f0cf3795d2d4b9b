"""Keeps a second job off a file, with a side file FILE.lock.

`flock` does it where it works across nodes. Some file systems lack it, and some honour it only
within a node, so the holder also rewrites the lock file every few seconds: a heartbeat.
"""

import errno
import fcntl
import json
import os
import socket
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self

from nsmpi.errors import InputError

BEAT = 2.0  # s between heartbeats
SILENCE = 10.0  # s without one, after which the holder counts as dead
RECORD_BYTES = 512
NO_FLOCK = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.EINVAL)


class Holder(NamedTuple):
    host: str
    pid: int
    beat: float  # Unix time

    def __str__(self) -> str:
        return f"process {self.pid} on {self.host}"

    @property
    def is_local(self) -> bool:
        return self.host == socket.gethostname()

    @property
    def is_known_dead(self) -> bool:
        try:
            if self.is_local:
                os.kill(self.pid, 0)
        except OSError as error:
            return isinstance(error, ProcessLookupError)
        return False


def _lock_path(path: Path) -> Path:
    return Path(os.path.realpath(path) + ".lock")


def _read_holder(lock_path: Path) -> Holder | None:
    try:
        return Holder(*json.loads(lock_path.read_bytes()))  # Opened anew, or NFS serves a cache.
    except (OSError, ValueError, TypeError):
        return None


def live_holder(path: Path) -> Holder | None:
    """The job that is writing `path`, if any. Takes no lock, so it disturbs nobody."""
    holder = _read_holder(_lock_path(path))
    alive = holder and not holder.is_known_dead and time.time() - holder.beat < SILENCE
    return holder if alive else None


class RunLock:
    """Holds the lock on `path` as a context manager; InputError if a live job has it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock_path = _lock_path(path)
        self._released = threading.Event()
        self._heart = threading.Thread(target=self._keep_beating, daemon=True)

    def __enter__(self) -> Self:
        self.has_flock = self._open()
        try:
            holder = _read_holder(self._lock_path)
            if holder and not (self.has_flock and holder.is_local) and self._is_beating(holder):
                raise self._refusal()
            self._beat()
            if not self.has_flock:  # Of two jobs that start together, the later write wins.
                time.sleep(0.5)
                if not self._is_mine():
                    raise self._refusal()
        except BaseException:
            os.close(self._descriptor)
            raise
        self._heart.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._released.set()
        self._heart.join()
        if self._is_mine():
            self._lock_path.unlink()
        os.close(self._descriptor)

    def verify(self) -> None:
        """A job that was suspended may have been taken for dead: it must then write no more."""
        if not self._is_mine():
            raise InputError(
                f"{self._lock_path} was removed, or taken by another job: this one stops"
            )

    def _open(self) -> bool:
        """Open the lock file and flock it. False if the file system cannot do that."""
        while True:
            try:
                self._descriptor = os.open(self._lock_path, os.O_RDWR | os.O_CREAT, 0o666)
            except OSError as error:
                missing = not self.path.parent.is_dir()
                reason = f"there is no folder {self.path.parent}" if missing else error.strerror
                raise InputError(f"cannot write {self.path}: {reason}") from error
            try:
                fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except OSError as error:
                if error.errno in NO_FLOCK:
                    return False
                os.close(self._descriptor)
                raise self._refusal() from error
            with suppress(FileNotFoundError):
                if os.path.samestat(os.fstat(self._descriptor), self._lock_path.stat()):
                    return True
            os.close(self._descriptor)  # Its holder removed it in the meantime.

    def _is_beating(self, holder: Holder) -> bool:
        """Watches for a change, since the clocks of two nodes need not agree."""
        deadline = time.monotonic() + SILENCE
        while not holder.is_known_dead and time.monotonic() < deadline:
            time.sleep(BEAT / 10)
            if _read_holder(self._lock_path) != holder:
                return True
        return False

    def _is_mine(self) -> bool:
        holder = _read_holder(self._lock_path)
        return holder is not None and holder.is_local and holder.pid == os.getpid()

    def _beat(self) -> None:
        record = json.dumps(Holder(socket.gethostname(), os.getpid(), time.time()))
        try:
            os.pwrite(self._descriptor, record.ljust(RECORD_BYTES).encode(), 0)
            os.fsync(self._descriptor)
        except OSError as error:
            raise InputError(f"cannot write {self.path}: {error.strerror}") from error

    def _keep_beating(self) -> None:
        while not self._released.wait(BEAT):
            with suppress(InputError):  # The next beat may get through.
                if self._is_mine():
                    self._beat()

    def _refusal(self) -> InputError:
        holder = _read_holder(self._lock_path) or "just starting"
        return InputError(
            f"another job ({holder}) is writing {self.path}: wait for it, or choose another file"
        )
