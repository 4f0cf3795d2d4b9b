"""Reading a user's file, with one clear line if that fails."""

from io import BytesIO
from pathlib import Path

from nsmpi.errors import InputError


def read_bytes(path: Path, limit: int) -> bytes:
    """The file's content; a file of more than `limit` bytes is refused unread."""
    content = BytesIO()
    try:
        size = path.stat().st_size
        with path.open("rb") as file:
            # A pipe has no size, so the read itself is bounded too.
            while max(size, content.tell()) <= limit and (piece := file.read(2**20)):
                content.write(piece)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if max(size, content.tell()) > limit:
        raise InputError(f"{path} is larger than the limit of {limit / 2**20:,.0f} MiB")
    return content.getvalue()
