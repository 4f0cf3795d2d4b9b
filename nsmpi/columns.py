"""The one reader of delimited text: samples, bands, EOS tables and parameter lists."""

import csv
import gzip
import io
import re
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import numpy as np

from nsmpi.arrays import Floats, Ints
from nsmpi.errors import InputError
from nsmpi.files import read_bytes

MAX_BYTES = 2**32
MAX_ROWS = 50_000_000
MAX_LINE = 100_000  # characters
_HEAD = 1000  # lines from which the layout is found
_CHUNK = 20_000  # lines parsed at a time

_SEPARATORS = (";", "\t", "|", ",", None)  # None: runs of white space
# A spreadsheet's error value, such as #DIV/0!, starts no comment.
_COMMENT = re.compile(r'\s*"?(#(?!N/A|NAME\?|[A-Z/0]+!)|%|!|//)+')
_NUMBER = re.compile(
    r"[-+\u2212]?((\d+([.,]\d+|\.)?|[.,]\d+)([ed][-+\u2212]?\d+)?|nan|inf)", re.I | re.ASCII
)
_OPEN_QUOTE = re.compile(r'^(?!\s*[#%!/])(.*[,;\t])?"([^"]|"")*$')
_MISSING = {"", "nan", "na", "n/a", "#n/a", "null", "none", "-", "--"}
_BRACKETED = r"\[[^\]]*\]|\([^)]*\)"
_UNIT = re.compile(rf"{_BRACKETED}|-*|1|km|m_?(sun|sol|\u2609)|([mg]ev|1?/?fm|g/|dyn|erg).*", re.I)


def plain_name(name: str) -> str:
    """A column's name without its case, punctuation or bracketed unit."""
    return re.sub(rf"{_BRACKETED}|[\W_]", "", name).casefold()


@dataclass
class NamedColumns:
    """What every table of columns offers, whatever kind of file holds it."""

    path: Path
    names: tuple[str, ...] | None
    width: int

    def find(self, *aliases: str) -> int | None:
        """The column with the first of these names that one has; case and units do not count."""
        for alias in aliases:
            for spell in (str, plain_name):
                found = [i for i, n in enumerate(self.names or ()) if spell(n) == spell(alias)]
                if len(found) > 1:
                    raise InputError(f"{self.path}: {len(found)} columns are named {alias}")
                if found:
                    return found[0]
        return None

    def index(self, key: str | int) -> int:
        """The place, from 0, of a column given by name or place."""
        found = self.find(key) if isinstance(key, str) else key
        if found is None:
            has = f"its columns are {', '.join(self.names)}" if self.names else "it has no header"
            raise InputError(f"{self.path} has no column {key}; {has}")
        if not 0 <= found < self.width:
            raise InputError(f"{self.path} has no column {found + 1}, only {self.width}")
        return found

    def title(self, index: int) -> str:
        """A column as messages call it."""
        name = self.names[index] if self.names else ""
        return f"column {index + 1}" + (f" ({name})" if name else "")

    def place(self, row: int) -> str:
        """A row as messages call it."""
        return f"{self.path}, row {row + 1}"

    def read(self, keys: Sequence[str | int] | None = None, missing: bool = False) -> Floats:
        """Columns as (rows, len(keys)) finite numbers; with `missing`, gaps come back as NaN."""
        indices = range(self.width) if keys is None else [self.index(key) for key in keys]
        values = self._numbers(indices)
        bad = np.isinf(values) if missing else ~np.isfinite(values)
        if bad.any():
            row, column = np.argwhere(bad)[0]
            fault = "is infinite" if np.isinf(values[row, column]) else "has no value"
            raise InputError(f"{self.place(row)}: {self.title(indices[column])} {fault}")
        return values

    def __getitem__(self, key: str | int) -> Floats:
        return self.read([key])[:, 0]

    def _numbers(self, indices: Sequence[int]) -> Floats:
        raise NotImplementedError


@dataclass
class Columns(NamedColumns):
    """A text table whose layout is known. Only the columns asked for need to hold numbers."""

    comments: tuple[str, ...]  # every line above the first row, without its comment mark
    content: bytes = field(repr=False)
    _separator: str | None
    _decimal_comma: bool
    _skip: int  # lines above the first row
    _cells: int  # cells in a line
    _places: tuple[int, ...]  # the cell of each column: blank, unnamed ones are no columns
    _lines: Ints | None = field(default=None, repr=False)

    def line(self, row: int) -> int:
        """The line of the file, from 1, that holds a row."""
        if self._lines is None:
            self._numbers([])
        assert self._lines is not None
        return int(self._lines[row])

    def place(self, row: int) -> str:
        return f"{self.path}, line {self.line(row)}"

    def _numbers(self, indices: Sequence[int]) -> Floats:
        stream = islice(_text_lines(self.path, self.content), self._skip, None)
        blocks, lines, first = [], [], self._skip + 1
        while chunk := list(islice(stream, _CHUNK)):
            if first > MAX_ROWS:
                raise InputError(f"{self.path} has more than the limit of {MAX_ROWS:,} lines")
            kept = [i for i, line in enumerate(chunk) if line[0].isdigit() or _holds_cells(line)]
            rows = [chunk[i] for i in kept] if len(kept) < len(chunk) else chunk
            numbers: Ints = first + np.array(kept, dtype=np.int64)
            first += len(chunk)
            if rows:
                try:
                    block = self._parse_plain(rows, indices)
                except ValueError:
                    block, numbers = self._parse_each(rows, numbers, indices)
                blocks.append(block)
                lines.append(numbers)
        self._lines = np.concatenate(lines)
        return np.concatenate(blocks)

    def _parse_plain(self, rows: list[str], indices: Sequence[int]) -> Floats:
        """NumPy's parser, for rows with nothing unusual in them; ValueError otherwise."""
        wanted = [self._places[index] for index in indices]
        if self._decimal_comma:
            if self._separator == "," or any("." in row for row in rows):
                raise ValueError
            rows = [row.replace(",", ".") for row in rows]
        # A field for every cell, unlike `usecols`, makes NumPy refuse a row of another length.
        fields = [(str(cell), "f8" if cell in wanted else "U1") for cell in range(self._cells)]
        parsed = np.loadtxt(
            rows, np.dtype(fields), comments=None, delimiter=self._separator, quotechar='"', ndmin=1
        )
        if len(parsed) != len(rows):
            raise ValueError
        return np.array([parsed[str(cell)] for cell in wanted]).reshape(-1, len(rows)).T

    def _parse_each(
        self, rows: list[str], lines: Ints, indices: Sequence[int]
    ) -> tuple[Floats, Ints]:
        """Cell by cell: reads the rarer spellings, and names the line of a fault."""
        values, kept = [], []
        for row, line in zip(rows, lines, strict=True):
            if _uncomment(row) in self.comments:  # the header again, in joined files
                continue
            cells = _split(row, self._separator)
            if any(cells[self._cells :]) or len(cells) <= self._places[-1]:
                raise InputError(
                    f"{self.path}, line {line}: {len(cells)} cells where the table has "
                    f"{self._cells}: {row.strip()[:60]!r}"
                )
            values.append([self._number(cells[self._places[i]], line, i) for i in indices])
            kept.append(line)
        return np.array(values).reshape(len(kept), len(indices)), np.array(kept, dtype=np.int64)

    def _number(self, cell: str, line: int, index: int) -> float:
        if cell.lower() in _MISSING:
            return np.nan
        if _NUMBER.fullmatch(cell) and ("." if self._decimal_comma else ",") not in cell:
            return float(cell.translate(str.maketrans(",dD\u2212", ".ee-")))
        mark = "comma" if self._decimal_comma else "point"
        raise InputError(
            f"{self.path}, line {line}: {cell[:40]!r} in {self.title(index)} is not a number"
            + (f" with a decimal {mark}, as in the other rows" if _NUMBER.fullmatch(cell) else "")
        )


def read_columns(path: str | Path) -> Columns:
    """Finds the separator, the header and the first row of a text table, gzipped or not."""
    path = Path(path)
    content = read_bytes(path, MAX_BYTES)
    head = list(islice(_text_lines(path, content), _HEAD))
    if any("\0" in line or len(line) > MAX_LINE for line in head):
        raise InputError(f"{path} is not a table in plain text; save it as CSV in UTF-8")
    filled = {i: line for i, line in enumerate(head) if _holds_cells(line)}
    sample = list(filled.values())[-50:]
    separator = max(_SEPARATORS, key=lambda candidate: _fit(sample, candidate))
    split = {i: _split(line, separator) for i, line in filled.items()}
    shapes = Counter((len(c), _count_numbers(c)) for c in split.values() if _count_numbers(c))
    if not shapes:
        raise InputError(f"{path} has no rows of numbers")
    cells, numbers = max(shapes, key=lambda shape: (shapes[shape], shape[1]))
    skip = next(i for i, row in split.items() if _starts_table(row, cells, numbers))
    body = [row for i, row in split.items() if i >= skip]
    used = [j for j in range(cells) if any(j < len(row) and row[j] for row in body)]
    header = _header(head[:skip], separator, cells, used)
    places = tuple(sorted({*used, *(j for j, name in header.items() if name)}))
    marks = "".join(cell for row in body for cell in row if _NUMBER.fullmatch(cell))
    return Columns(
        path=path,
        names=tuple(header.get(j, "") for j in places) if header else None,
        width=len(places),
        comments=tuple(filter(None, map(_uncomment, head[:skip]))),
        content=content,
        _separator=separator,
        _decimal_comma=marks.count(",") > marks.count("."),
        _skip=skip,
        _cells=cells,
        _places=places,
    )


def _text_lines(path: Path, content: bytes) -> Iterator[str]:
    """The file's lines; those of a quoted cell with line breaks in it come as one."""
    raw = io.BytesIO(content)
    stream = gzip.GzipFile(fileobj=raw) if content.startswith(b"\x1f\x8b") else raw
    try:
        lines = io.TextIOWrapper(stream, encoding="utf-8-sig", errors="replace")
        for line in lines:
            joined = 0
            while '"' in line and line.count('"') % 2 and _OPEN_QUOTE.search(line):
                more = next(lines, "")
                if not more or len(line) > MAX_LINE:
                    raise InputError(f"{path}: a quote is never closed in {line[:60]!r}")
                line, joined = f"{line.rstrip()} {more}", joined + 1
            yield line
            if joined:
                yield from "\n" * joined  # later lines keep their numbers
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path} is a damaged gzip file: {error}") from None


def _holds_cells(line: str) -> bool:
    return not (_COMMENT.match(line) or not line.strip(' \t\n,;|"\xa0\x1a'))


def _uncomment(line: str) -> str:
    mark = _COMMENT.match(line)
    return line[mark.end() if mark else 0 :].strip()


def _split(line: str, separator: str | None) -> list[str]:
    line = re.sub(r"\s#\s.*" if separator else r"\s#.*", "", line) if '"' not in line else line
    if separator is None:
        return [cell.strip('"') for cell in re.findall(r'"[^"]*"|\S+', line)]
    cells = next(csv.reader([line[:MAX_LINE]], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def _count_numbers(cells: Sequence[str]) -> int:
    return sum(bool(_NUMBER.fullmatch(cell)) for cell in cells)


def _fit(lines: Sequence[str], separator: str | None) -> tuple[int, int, int]:
    """How well a separator suits: most numbers first, then least text, then even rows."""
    rows = [row for line in lines if _count_numbers(row := _split(line, separator))]
    numbers = sum(map(_count_numbers, rows))
    text = sum(bool(cell) for row in rows for cell in row) - numbers
    return numbers, -text, -len(set(map(len, rows)))


def _starts_table(row: Sequence[str], cells: int, numbers: int) -> bool:
    """Tells a first row, even one with a fault in it, from a title or a count of rows."""
    decimals = any(_NUMBER.fullmatch(cell) and not cell.isdigit() for cell in row)
    return 2 * _count_numbers(row) > numbers or (
        decimals and (len(row) == cells or _count_numbers(row) == len(row))
    )


def _header(
    above: Sequence[str], separator: str | None, cells: int, used: Sequence[int]
) -> dict[int, str]:
    """Each cell's name, from the line nearest the table; a row of units under it is added on."""

    def names_in(line: str) -> dict[int, str]:
        text = _uncomment(line) if _COMMENT.match(line) else line
        row = _split(text, separator)
        if separator and (len(row) > used[-1] and not any(row[cells:])):
            return dict(enumerate(row[:cells]))
        words = re.findall(rf"[^\s\[(]+(?:\s*(?:{_BRACKETED}))?|{_BRACKETED}", text)
        for row in (text.split(","), re.split(r"\s{2,}|\t", text), _split(text, None), words):
            names = [name.strip() for name in row if name.strip()]
            if len(names) == len(used):
                return dict(zip(used, names, strict=True))
        return {}

    lines = [line for line in above if re.search(r"[^\W\d_]", line)]
    for group in ([line for line in lines if _holds_cells(line)], lines):
        last = names_in(group[-1]) if group else {}
        names = names_in(group[-2]) if len(group) > 1 else {}
        if last and names and all(_UNIT.fullmatch(unit) for unit in last.values()):
            units = {j: unit.strip("[]()-") for j, unit in last.items()}
            return {j: f"{n} [{units[j]}]" if units.get(j) else n for j, n in names.items()}
        if last:
            return last
    return {}
