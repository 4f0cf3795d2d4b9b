"""What `--overwrite` may replace by a run file: another run file, and nothing else."""

import os
import stat
from collections.abc import Iterable
from pathlib import Path

import h5py

from nsmpi.errors import InputError
from nsmpi.outputs import disk
from nsmpi.outputs.drafts import refuse_input, writing
from nsmpi.runfile import layout

_SIGNATURE = b"\x89HDF\r\n\x1a\n"
# The root attribute `format`, as HDF5 stores a string: its length in 8 bytes, and its text.
_MARK = len(layout.FORMAT).to_bytes(8, "little") + layout.FORMAT.encode()
_HEAD_BYTES = 4096  # It is the first thing written, and lies within these.


def require_replaceable(path: Path, inputs: Iterable[str | os.PathLike[str]]) -> None:
    """Refuse an output whose replacement would lose something that nsmpi did not write.

    Parameters
    ----------
    path
        Where a run file is to be written. It may be absent, empty, or a run file of any
        version, even a damaged one. A link is followed.
    inputs
        The files that the command reads.

    Raises
    ------
    InputError
        If `path` is one of `inputs`, or any other kind of file.
    """
    refuse_input(path, inputs)
    with writing(path):
        if not disk.exists(path):
            return
        found = path.stat()
        if not stat.S_ISREG(found.st_mode):
            raise InputError(f"cannot write {path}: it is a folder or a device, and not a file")
        if found.st_size and not _is_run_file(path):
            raise InputError(
                f"{path} is not an nsmpi run file, so it is never replaced; choose another output"
            )


def _is_run_file(path: Path) -> bool:
    with path.open("rb") as stream:
        head = stream.read(_HEAD_BYTES)
        try:
            with h5py.File(stream, "r") as file:
                return str(file.attrs.get("format")) == layout.FORMAT
        except (OSError, KeyError, ValueError, RuntimeError, OverflowError):  # It is damaged.
            return head.startswith(_SIGNATURE) and _MARK in head
