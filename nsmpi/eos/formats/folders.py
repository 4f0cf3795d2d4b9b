"""The tables in a folder."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from nsmpi.errors import InputError

_NO_TABLE = re.compile(r"\..*|(readme|licen[cs]e).*|.*\.(md|pdf|png|svg|py|toml)", re.I | re.DOTALL)
_PARTS = (".nb", ".t", ".yq", ".mr", ".compo", ".micro", ".init")  # beside a CompOSE NAME.thermo


def find_tables(path: Path, outputs: Sequence[Path] = ()) -> Iterator[Path]:
    """`path` if it is one table, and else every table below it, with 2 before 10.

    Hidden files, documents, figures, scripts and studies are passed over, and
    so are the other files of a CompOSE table, and what an earlier call wrote to one of `outputs`.
    """
    if not path.is_dir() or any((path / name).exists() for name in ("eos.thermo", "eos.nb")):
        yield path
        return
    try:
        entries = sorted(path.iterdir(), key=_natural_order)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    compose = {entry.stem for entry in entries if entry.suffix == ".thermo"}
    for entry in entries:
        if _NO_TABLE.fullmatch(entry.name) or (entry.stem in compose and entry.suffix in _PARTS):
            continue
        if entry.is_dir() and entry.is_symlink():
            yield entry  # It may lead back here, so it is read only if it is one CompOSE table.
        elif not _is_earlier_output(entry, outputs):
            yield from find_tables(entry, outputs)


def files_of(table: Path) -> list[Path]:
    """Every file that reading a table may open."""
    if table.is_dir():
        return [file for suffix in (".thermo", *_PARTS) for file in table.glob(f"*{suffix}")]
    if table.suffix in (".thermo", ".nb"):
        return [table.with_suffix(suffix) for suffix in (".thermo", *_PARTS)]
    return [table]


def _is_earlier_output(path: Path, outputs: Sequence[Path]) -> bool:
    with suppress(OSError):
        if path.is_file() and any(path.name == x.name and path.samefile(x) for x in outputs):
            with path.open("rb") as file:
                return b"table" in file.readline(100_000).strip().split(b",")
    return False


def _natural_order(path: Path) -> list[str | int]:
    return [int(x) if i % 2 else x for i, x in enumerate(re.split("([0-9]+)", path.name))]
