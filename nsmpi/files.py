"""Reading and writing a user's file, with one clear line if that fails."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from nsmpi.errors import InputError


def read_bytes(path: Path, limit: int) -> bytes:
    """The file's content; a file of more than `limit` bytes is refused unread."""
    try:
        size = path.stat().st_size
        with path.open("rb") as file:
            # A pipe has no size, so the read itself is bounded too.
            content = b"" if size > limit else file.read((size or limit) + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if max(size, len(content)) > limit:
        raise InputError(f"{path} is larger than the limit of {limit / 2**20:,.0f} MiB")
    return content


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from None
