"""File-system calls that some cluster mounts lack, or that fail in ways which Python hides."""

import ctypes
import errno
import os
import shutil
from pathlib import Path

ENOTSUPP = 524  # Linux's internal code, which Cray DVS and NFS let through; errno has no name.
FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_UNSUPPORTED = (errno.EINVAL, errno.ENOSYS, errno.EOPNOTSUPP, errno.ENOTSUP, ENOTSUPP)


def exists(path: Path) -> bool:
    """Whether `path` exists; OSError if the file system cannot tell.

    `Path.exists` answers False to some errors, and to all of them from Python 3.14 on. A run
    would then start afresh, and replace its own checkpoint.
    """
    try:
        path.stat()
    except FileNotFoundError:
        return False
    return True


def free_bytes(path: Path) -> int | None:
    """The space left on the mount of `path`; None if it does not say, or gives its size as 0."""
    try:
        usage = shutil.disk_usage(path)
    except OSError:
        return None
    return None if usage.free == 0 and usage.total == 0 else usage.free


def reserve(descriptor: int, size: int) -> None:
    """Claim the disk for the first `size` bytes of a file, where the file system can do that.

    This is not `os.posix_fallocate`, which elsewhere reads and writes each block in turn: that
    takes minutes over a network, and reserves nothing on a copy-on-write file system.
    """
    fallocate = getattr(ctypes.CDLL(None, use_errno=True), "fallocate64", None)
    while fallocate and fallocate(descriptor, 0, ctypes.c_int64(0), ctypes.c_int64(size)):
        number = ctypes.get_errno()
        if number in (*FULL, errno.EIO):
            raise OSError(number, os.strerror(number))
        if number != errno.EINTR:
            return


def sync(descriptor: int) -> bool:
    """Wait until the file's writes are stored. False on a mount that has no fsync."""
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in _UNSUPPORTED:
            raise
        return False
    return True


def write_at(descriptor: int, content: bytes | memoryview, address: int) -> None:
    """Write all of `content`. A full disk first cuts a write short, and then names the cause."""
    rest = memoryview(content).cast("B")
    while rest:
        written = os.pwrite(descriptor, rest, address)
        rest, address = rest[written:], address + written
