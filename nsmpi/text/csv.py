"""Rows of numbers as CSV, some twenty times faster than Python formats them."""

from collections.abc import Sequence

import numpy as np
import orjson

from nsmpi.arrays import Floats


def csv_rows(*blocks: Floats | Sequence[bytes]) -> bytes:
    """Lines of CSV from blocks side by side: (rows, k) numbers, or one ready cell for each row.

    A number gets the shortest digits that read back exactly, and NaN an empty cell.
    """
    parts = [_number_cells(block) if isinstance(block, np.ndarray) else block for block in blocks]
    return b"\n".join([*map(b",".join, zip(*parts, strict=True)), b""])


def _number_cells(block: Floats) -> list[bytes]:
    if not len(block):
        return []
    text = orjson.dumps(np.ascontiguousarray(block), option=orjson.OPT_SERIALIZE_NUMPY)
    rows = text[2:-2].translate(None, b"nul").split(b"],[")
    for row in np.flatnonzero(np.isinf(block).any(axis=1)):  # JSON has no word for infinity
        rows[row] = ",".join(map(repr, block[row].tolist())).replace("nan", "").encode()
    return rows
