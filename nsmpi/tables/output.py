"""The stars and scores of tables as text, JSON and CSV."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import orjson

from nsmpi.quantities import describe
from nsmpi.tables.scoring import Score
from nsmpi.tables.stars import Stars
from nsmpi.text_table import aligned

Record = dict[str, Any]
_UNITS = {"M": "Msun", "m": "Msun", "R": "km", "r": "km", "n": "fm^-3"}
_UNITS |= dict.fromkeys(("eps", "eps_c", "P"), "MeV/fm^3")


def as_text(tables: Sequence[Stars], scores: Sequence[Score]) -> str:
    """Everything about one table, or one line for each of several."""
    if len(tables) == 1:
        (stars,) = tables
        numbers = {**stars, **(_likelihoods(scores[0]) if scores else {})}
        rows = [[name, _digits(value), describe(name).unit] for name, value in numbers.items()]
        notes = [f"note: {note}" for note in stars.notes]
        title = f"{stars.name}: {stars.format} format, {len(stars.table.eps)} rows"
        return "\n".join([title, aligned(rows), *notes])
    names = [x for x in tables[0] if not x.startswith(("eps_", "cs2_", "ends_", "twins"))]
    records = [{"table": stars.name} | {x: stars[x] for x in names} for stars in tables]
    for record, score in zip(records, scores, strict=False):
        record |= {"status": score.status} | {f"lnL[{k}]": x for k, x in score.scenarios.items()}
    rows = [list(records[0]), *([_digits(x) for x in record.values()] for record in records)]
    notes = [f"note: {stars.name}: {note}" for stars in tables for note in stars.notes]
    return "\n".join([aligned(rows), *notes])


def as_json(tables: Sequence[Stars], scores: Sequence[Score]) -> str:
    """An object for one table, and a list for several. NaN and -inf are null."""
    records = [
        {
            "table": stars.name,
            "format": stars.format,
            "surface": stars.table.surface,
            "notes": stars.notes,
            **stars,
            "curve": stars.curve(),
        }
        for stars in tables
    ]
    for record, score in zip(records, scores, strict=False):
        record |= {
            "status": score.status,
            "scenarios": score.scenarios,
            "constraints": score.constraints,
        }
    options = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_INDENT_2
    return orjson.dumps(records[0] if len(tables) == 1 else records, option=options).decode()


def summary_csv(tables: Sequence[Stars], scores: Sequence[Score]) -> str:
    records: list[Record] = [{"table": stars.name, **stars} for stars in tables]
    for record, score in zip(records, scores, strict=False):
        record |= _likelihoods(score)
    for record, stars in zip(records, tables, strict=True):
        record |= {"surface": stars.table.surface, "notes": "; ".join(stars.notes)}
    return _csv(list(records[0]), (record.values() for record in records))


def columns_csv(blocks: Sequence[Mapping[str, Any]]) -> str:
    """Blocks of the same columns, one under another, with units in the header.

    A value that is no array is repeated in each row of its block.
    """
    header = [f"{name} [{_UNITS[name]}]" if name in _UNITS else name for name in blocks[0]]
    columns = ([x.tolist() for x in np.broadcast_arrays(*block.values())] for block in blocks)
    return _csv(header, (row for block in columns for row in zip(*block, strict=True)))


def _likelihoods(score: Score) -> Record:
    return {
        "status": score.status,
        **{f"lnL[{name}]": value for name, value in score.scenarios.items()},
        **{f"lnL_{name}": value for name, value in score.constraints.items()},
    }


def _digits(value: str | float) -> str:
    return value if isinstance(value, str) else "-" if np.isnan(value) else f"{value:.5g}"


def _csv(header: Sequence[str], rows: Iterable[Iterable[Any]]) -> str:
    def cell(value: Any) -> Any:
        if isinstance(value, str):  # A spreadsheet must not run a file's name as a formula.
            return f"'{value}" if value.startswith(("=", "+", "-", "@", "\t", "\r")) else value
        return "" if value != value else value

    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([header, *(map(cell, row) for row in rows)])
    return text.getvalue()
