"""A netCDF file that is written without locks, and survives a failed write or a signal."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from nsmpi.outputs.drafts import signals_deferred


class _Stream(io.FileIO):
    """Keeps a failure from HDF5, which could then not close the file, and would crash at exit."""

    error: OSError | None = None

    def write(self, data: Any, /) -> int:
        rest = whole = memoryview(data).cast("B")
        try:
            while rest and not self.error:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self.error = error
        return len(whole)

    def truncate(self, size: int | None = None, /) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.error = self.error or error
            return 0


class NetcdfFile:
    """A new file, to be used in a `with` block, and touched only inside `editing`.

    Through a Python file HDF5 takes no lock, which many cluster file systems would refuse.
    """

    def __init__(self, path: Path) -> None:
        import h5netcdf

        self._stream = _Stream(path, "w+")
        with signals_deferred():
            self._file = h5netcdf.File(self._stream, "w")

    def __enter__(self) -> "NetcdfFile":
        return self

    def __exit__(self, *_: object) -> None:
        with self._stream, self.editing() as file:
            file.close()

    @contextmanager
    def editing(self) -> Iterator[Any]:
        """Yield the h5netcdf file. A signal or a failed write takes effect after the block."""
        try:
            with signals_deferred():
                yield self._file
        finally:
            if self._stream.error:
                raise self._stream.error
