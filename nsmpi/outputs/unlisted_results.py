"""Knows nsmpi's results by their content, in a folder that has no list of them.

Version 0.1.0 kept no list, and `cp DIR/* ...` loses it.
"""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

# A command writes its last files within this many seconds, so a later change is the user's.
_LATEST_SECONDS = 60


def unchanged_since(anchor: Path, files: Iterable[Path]) -> Iterator[Path]:
    """Those of `files` that exist, and were not written well after `anchor`."""
    latest = anchor.stat().st_mtime + _LATEST_SECONDS
    return (file for file in files if file.is_file() and file.stat().st_mtime <= latest)


def has_ends(file: Path, start: bytes, end: bytes = b"\n") -> bool:
    """Whether the file exists, and starts and ends with these bytes."""
    if not file.is_file():
        return False
    with file.open("rb") as stream:
        first = stream.read(len(start))
        stream.seek(max(file.stat().st_size - len(end), 0))
        return (first, stream.read()) == (start, end)


def own_json(file: Path, indent: int | None = 1) -> Any:
    """The content of a file that is exactly as nsmpi formats JSON; otherwise None."""
    try:
        text = file.read_text(encoding="utf-8")
        content = json.loads(text)
    except (OSError, ValueError):
        return None
    return content if json.dumps(content, indent=indent) == text.removesuffix("\n") else None


def own_figure(stem: Path) -> list[Path]:
    """Those of `stem`.pdf and `stem`.png that are saved as nsmpi saves them.

    Matplotlib dates a PDF unless it is told not to, and an annotation adds a second end.
    """
    pdf, png = Path(f"{stem}.pdf"), Path(f"{stem}.png")
    if not has_ends(pdf, b"%PDF", b"%%EOF\n"):
        return []
    content = pdf.read_bytes()
    if b"/CreationDate" in content or b"Matplotlib" not in content or content.count(b"%%EOF") > 1:
        return []
    drawn = has_ends(png, b"\x89PNG", b"IEND\xaeB`\x82") and b"Matplotlib" in png.read_bytes()
    return [pdf, *unchanged_since(pdf, [png] if drawn else [])]
