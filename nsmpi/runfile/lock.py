"""Keeps a second job off a file, with a side file FILE.lock.

`flock` does it where it works across nodes. Some file systems lack it, and some honour it only
within a node, so the holder also rewrites the lock file every few seconds: a heartbeat. On SMB a
flock is mandatory: only the descriptor that holds it can read or write the lock file.
"""

import fcntl
import json
import os
import socket
import stat
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self

from nsmpi.errors import InputError
from nsmpi.outputs import disk
from nsmpi.parallel.failures import storing

BEAT = 2.0  # s between heartbeats
SILENCE = 10.0  # s without one, after which the holder counts as dead
RECORD_BYTES = 512
OPENINGS = 3  # of a lock file that is replaced each time, before its flock is distrusted


class Holder(NamedTuple):
    host: str
    pid: int
    beat: float  # Unix time
    has_flock: bool = True

    def __str__(self) -> str:
        return f"process {self.pid} on {self.host}"

    @classmethod
    def parse(cls, record: bytes) -> "Holder | None":
        with suppress(ValueError):
            match json.loads(record):
                case [str(host), int(pid), float(beat), *rest] if len(record) == RECORD_BYTES:
                    return cls(host, pid, beat, all(rest))
        return None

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


class _LockedOut(OSError):
    """The lock file opens, but a mandatory lock forbids reading it."""


def _lock_path(path: Path) -> Path:
    return Path(os.path.realpath(path) + ".lock")


def _read_record(descriptor: int) -> bytes:
    try:
        return os.pread(descriptor, RECORD_BYTES + 1, 0)
    except PermissionError as error:
        raise _LockedOut(*error.args) from error


def _read_anew(lock_path: Path) -> bytes:
    """Through a new descriptor, or NFS serves its cache. Empty if there is no such file."""
    try:
        descriptor = os.open(lock_path, os.O_RDONLY | os.O_NOFOLLOW)
    except FileNotFoundError:
        return b""
    try:
        return _read_record(descriptor)
    finally:
        _close(descriptor)


def _close(descriptor: int) -> None:
    with suppress(OSError):  # Nothing in a lock file is worth saving.
        os.close(descriptor)


def _is_no_file(path: Path) -> bool:
    """Whether it is a link, a folder, a pipe or a device."""
    with suppress(OSError):
        return not stat.S_ISREG(path.lstat().st_mode)
    return False


def live_holder(path: Path) -> str | None:
    """Names the job that is writing `path`, if any. Takes no lock, so it disturbs nobody."""
    lock_path = _lock_path(path)
    if _is_no_file(lock_path):
        return None
    with storing("read", lock_path):
        try:
            holder = Holder.parse(_read_anew(lock_path))
        except _LockedOut:
            return "a process holds its lock"
    alive = holder and not holder.is_known_dead and time.time() - holder.beat < SILENCE
    return str(holder) if alive else None


class RunLock:
    """Holds the lock on `path` as a context manager; InputError if a live job has it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.has_flock = False
        self._lock_path = _lock_path(path)
        self._released = threading.Event()
        self._heart = threading.Thread(target=self._keep_beating, daemon=True)

    def __enter__(self) -> Self:
        self._open()
        try:
            self._claim()
        except BaseException as error:
            _close(self._descriptor)
            if isinstance(error, _LockedOut):
                raise self._refusal() from error
            if isinstance(error, OSError):
                raise self._unwritable(error) from error
            raise
        self._heart.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._released.set()
        self._heart.join()
        is_mine = self.has_flock
        with suppress(OSError):
            is_mine = self._is_mine()
        if is_mine:
            self._remove()
        _close(self._descriptor)

    def verify(self) -> None:
        """A job that was suspended may have been taken for dead: it must then write no more."""
        with storing("read", self._lock_path):
            if not self._is_mine():
                raise InputError(
                    f"{self._lock_path} was removed, or taken by another job: this one stops"
                )

    def _open(self) -> None:
        """Open the lock file, and flock it if the file system can do that."""
        for openings_left in reversed(range(OPENINGS)):
            if _is_no_file(self._lock_path):
                raise self._foreign()
            try:
                flags = os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW
                self._descriptor = os.open(self._lock_path, flags, 0o666)
            except OSError as error:
                raise self._unwritable(error) from error
            try:
                fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError as error:
                _close(self._descriptor)
                raise self._refusal() from error
            except OSError:  # No other error proves a holder; the record will show one.
                return
            self.has_flock = self._is_in_place()
            if self.has_flock or not openings_left:
                return
            _close(self._descriptor)  # Its holder removed it in the meantime.

    def _claim(self) -> None:
        """Put this process in the record, unless a live job is there."""
        is_vacant = False
        try:
            record = self._record()
            holder = Holder.parse(record)
            if not holder and record.strip(b"\0"):  # A crash can leave it empty, or as zeros.
                raise self._foreign()
            if holder and self._is_alive(holder):
                raise self._refusal()
            is_vacant = True
            self._beat()
            if not self.has_flock:  # Of two jobs that start together, the later write wins.
                time.sleep(0.5)
                if not self._is_mine():
                    raise self._refusal()
        except (OSError, KeyboardInterrupt) as error:
            with suppress(OSError):
                may_be_held = isinstance(error, _LockedOut) and not self.has_flock
                if not may_be_held and (is_vacant or not os.fstat(self._descriptor).st_size):
                    self._remove()
            raise

    def _remove(self) -> None:
        try:
            self._lock_path.unlink()
        except OSError:  # The work is done all the same, and an empty lock file delays nobody.
            with suppress(OSError):
                os.ftruncate(self._descriptor, 0)

    def _is_in_place(self) -> bool:
        """Whether the open lock file is still the one that has its name."""
        with suppress(OSError):
            return os.path.samestat(os.fstat(self._descriptor), self._lock_path.lstat())
        return False

    def _record(self) -> bytes:
        try:
            return _read_anew(self._lock_path)
        except (_LockedOut, PermissionError):  # The mandatory lock may be this job's own.
            return _read_record(self._descriptor) if self._is_in_place() else b""

    def _is_alive(self, holder: Holder) -> bool:
        """Watches for a heartbeat, since the clocks of two nodes need not agree."""
        if holder.is_known_dead or (self.has_flock and holder.has_flock and holder.is_local):
            return False
        if self.has_flock and not holder.has_flock:  # A mandatory one would silence the holder.
            fcntl.flock(self._descriptor, fcntl.LOCK_UN)
            self.has_flock = False
        deadline = time.monotonic() + SILENCE
        while not holder.is_known_dead and time.monotonic() < deadline:
            time.sleep(BEAT / 10)
            if Holder.parse(self._record()) != holder:
                return True
        return False

    def _is_mine(self) -> bool:
        holder = Holder.parse(self._record())
        return holder is not None and holder.is_local and holder.pid == os.getpid()

    def _beat(self) -> None:
        holder = Holder(socket.gethostname(), os.getpid(), time.time(), self.has_flock)
        disk.write_at(self._descriptor, json.dumps(holder).ljust(RECORD_BYTES).encode(), 0)
        disk.sync(self._descriptor)

    def _keep_beating(self) -> None:
        while not self._released.wait(BEAT):
            with suppress(OSError):  # The next beat may get through.
                if self._is_mine():
                    self._beat()

    def _refusal(self) -> InputError:
        holder = None
        with suppress(OSError):
            holder = Holder.parse(_read_anew(self._lock_path))
        return InputError(
            f"another job ({holder or 'the holder of ' + self._lock_path.name}) is writing "
            f"{self.path}: wait for it, or choose another file"
        )

    def _foreign(self) -> InputError:
        return InputError(
            f"nsmpi needs the name {self._lock_path} for a lock file, and something else has it: "
            "move that away, or choose another output"
        )

    def _unwritable(self, error: OSError) -> InputError:
        folder = self._lock_path.parent
        if isinstance(error, FileNotFoundError) and not os.path.lexists(folder):
            return InputError(f"cannot write {self.path}: there is no folder {folder}")
        return InputError(f"cannot write {self._lock_path}: {error.strerror}")
