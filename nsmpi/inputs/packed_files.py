"""Compressed files, unpacked only as far as a table of numbers could need."""

import gzip
import io
import zipfile
import zlib
from pathlib import Path

from nsmpi.errors import InputError
from nsmpi.inputs.files import read_bytes

# What zipfile lets through from a damaged, encrypted or unusual archive.
ZIP_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    OSError,
    EOFError,
    RuntimeError,
    ValueError,
)
# Numbers pack by a factor of 2 to 5, and chains that repeat their rows by a few tens.
_HIGHEST_RATIO = 100
_ALWAYS_UNPACKED = 2**21  # bytes


def read_unpacked(path: Path, limit: int) -> bytes:
    """The content of a file, gzipped or not, of at most `limit` bytes."""
    content = read_bytes(path, limit)
    if not content.startswith(b"\x1f\x8b"):
        return content
    unpacked = io.BytesIO()
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(content)) as file:
            while unpacked.write(file.read(2**20)):
                require_unpackable(path, len(content), unpacked.tell(), limit)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path} is a damaged gzip file: {error}") from None
    return unpacked.getvalue()


def require_unpackable(path: Path, packed: int, unpacked: int, limit: int) -> None:
    """Raise InputError if `packed` bytes unpack to more than `limit`, or implausibly many."""
    most = min(max(_ALWAYS_UNPACKED, _HIGHEST_RATIO * packed), limit)
    if unpacked > most:
        advice = "" if most == limit else f" for {packed:,} bytes; save it uncompressed"
        raise InputError(f"{path} unpacks to more than the limit of {most >> 20:,} MiB{advice}")


def require_unzippable(path: Path, members: list[zipfile.ZipInfo], limit: int) -> None:
    """As `require_unpackable`, for the members of a zip archive that are to be read."""
    # Only for these two methods does zipfile stop unpacking at the size that is asked for.
    if any(x.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for x in members):
        raise InputError(f"{path} is not compressed with deflate; unpack it first")
    require_unpackable(path, path.stat().st_size, sum(x.file_size for x in members), limit)
