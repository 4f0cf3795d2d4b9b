"""The bytes of a new HDF5 file, with the file system's errors kept away from HDF5."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import h5py

from nsmpi.outputs import disk


class _Stream:
    """A file object for h5py that keeps its first error, and writes nothing after it.

    After a failed write HDF5 cannot close its file: it prints errors, and may crash at exit.
    """

    def __init__(self, descriptor: int) -> None:
        self._descriptor, self._position, self.size = descriptor, 0, 0
        self.error: OSError | None = None

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self.size)[whence]
        return self._position

    def tell(self) -> int:
        return self._position

    def read(self, count: int) -> bytes:
        content = b""
        try:
            content = os.pread(self._descriptor, count, self._position)
        except OSError as error:
            self.error = self.error or error
        self._position += count
        return content.ljust(count, b"\0")

    def write(self, content: memoryview) -> int:
        try:
            if not self.error:
                disk.write_at(self._descriptor, content, self._position)
        except OSError as error:
            self.error = error
        self._position += len(content)
        self.size = max(self.size, self._position)
        return len(content)

    def truncate(self, size: int) -> int:
        self.size = size  # The file gets that length once HDF5 has closed it.
        return size

    def flush(self) -> None:
        """Nothing is buffered."""


@contextmanager
def new_hdf5(path: Path, size: int) -> Iterator[h5py.File]:
    """Create an HDF5 file of at most about `size` bytes, with its disk space reserved.

    HDF5's allocation is sparse, so a full disk would otherwise show only hours later. Any failure
    of the file system is raised as the OSError that it was.
    """
    with path.open("x+b", buffering=0) as raw:
        disk.reserve(raw.fileno(), size)  # At once, rather than after a long copy.
        stream = _Stream(raw.fileno())
        try:
            # Later versions of HDF5's format mark an open file, and refuse it after a kill.
            # An aligned counter lies within one disk block, so it is written whole or not at all.
            with h5py.File(
                stream, "w", libver="earliest", alignment_threshold=1, alignment_interval=8
            ) as file:
                yield file
        finally:
            if stream.error:
                raise stream.error
        raw.truncate(stream.size)
        disk.reserve(raw.fileno(), stream.size)
