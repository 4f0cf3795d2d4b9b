"""Writing a user's file, with one clear line if that fails."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from nsmpi.errors import InputError


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from None
