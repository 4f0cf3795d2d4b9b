"""Which format a table is in, and the formats that are columns of text."""

import re
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from nsmpi.columns import Columns, read_columns
from nsmpi.errors import InputError
from nsmpi.tables import compose
from nsmpi.tables.labels import Label, Units, given_units, identify
from nsmpi.tables.mending import mend
from nsmpi.tables.rows import Rows
from nsmpi.tables.units import NUMBER_DENSITY, SATURATION_DENSITY, known_unit, unit_factor

FORMATS = ("compose", "lal", "rns", "lorene", "text")
_INDEX_THEN_CGS = ("", "n [fm^-3]", "eps [g/cm^3]", "P [dyn/cm^2]")
# The labels that a format fixes, by its number of columns.
_LAYOUTS: dict[str, dict[int, Sequence[str]]] = {
    "lal": {2: ("P [m^-2]", "eps [m^-2]"), 9: _INDEX_THEN_CGS},
    "lorene": {4: _INDEX_THEN_CGS},
    "rns": {4: ("eps [g/cm^3]", "P [dyn/cm^2]", "", "n [cm^-3]")},
}


def read_table(
    path: str | PathLike[str],
    format: str | None = None,
    units: Units = None,
    columns: str | Sequence[str] | None = None,
) -> Rows:
    """A table's rows in MeV/fm^3 and fm^-3, mended, with a note on each change or assumption.

    `columns` names the columns of a text table, and `units` serves those that state none.
    """
    return mend(_read_rows(Path(path), format, units, columns))


def read_arrays(eps: ArrayLike, pressure: ArrayLike, n: ArrayLike | None, units: Units) -> Rows:
    """As `read_table`, from arrays that are in MeV/fm^3 and fm^-3 unless `units` says otherwise."""
    stated = given_units(units)
    arrays = {"eps": eps, "P": pressure} | ({} if n is None else {"n": n})
    try:
        values = np.array(list(arrays.values()), dtype=float)
    except ValueError:
        values = np.empty(0)
    if values.ndim != 2 or not np.isfinite(values).all():
        raise InputError("eps, pressure and n must be 1-D arrays of finite numbers, of one length")
    values *= [[unit_factor(stated[name], name) if name in stated else 1.0] for name in arrays]
    density = None if n is None else values[2]
    return mend(Rows("the arrays", values[0], values[1], density, "index {}".format, "arrays"))


def _read_rows(
    path: Path, format: str | None, units: Units, columns: str | Sequence[str] | None
) -> Rows:
    if format not in (None, *FORMATS):
        raise InputError(f"unknown table format {format!r}; use one of {', '.join(FORMATS)}")
    if columns and format not in (None, "text"):
        raise InputError(f"the {format} format fixes its columns; --columns is for text tables")
    if format == "compose" or (format is None and (path.is_dir() or path.name in compose.FILES)):
        if not path.exists():
            raise InputError(f"cannot read {path}: No such file or directory")
        return compose.read_compose(path)

    file = read_columns(path)
    format = format or ("text" if columns else _shown_format(file))
    if format == "text":
        labels = _given_labels(file, columns) if columns else _header(file)
    elif file.width in _LAYOUTS[format]:
        labels = _LAYOUTS[format][file.width]
    else:
        widths = " or ".join(map(str, _LAYOUTS[format]))
        raise InputError(f"{path} has {file.width} columns, and the {format} format has {widths}")
    rows = _labelled_rows(file, labels, units, format)
    if format in ("rns", "lorene") and _stated_length(file) not in (None, len(rows.eps)):
        raise InputError(f"{path} announces {_stated_length(file)} rows but has {len(rows.eps)}")
    return rows


def _shown_format(file: Columns) -> str:
    """The format that a file shows by its name, header or count line; never by its values' size."""
    named_by_lal = file.path.name.startswith("LALSimNeutronStarEOS")
    # The header of the nine-column layout leaves out the index, and so misplaces every name.
    if file.width == 9 and _starts_with_index(file):
        header = " ".join(file.comments[-2:])
        if named_by_lal or re.search(r"n_B.*g/cm\^3.*dyn/cm\^2.*log-enthalpy", header):
            return "lal"
    if _names_eps_and_pressure(_header(file)):
        return "text"
    if file.width == 2 and named_by_lal:
        return "lal"
    if file.width == 4 and _stated_length(file) is not None:
        return "lorene" if _starts_with_index(file) else "rns"
    return "text"


def _starts_with_index(file: Columns) -> bool:
    first = file[0]
    return bool(np.all((first == np.round(first)) & (first < 10 * len(first))))


def _stated_length(file: Columns) -> int | None:
    """The number of rows, which RNS and LORENE put on a line of its own above them."""
    counts = (re.fullmatch(r"(\d+)[\s,;]*(<-.*|[!#].*)?", line) for line in file.comments)
    return next((int(count[1]) for count in counts if count), None)


def _names_eps_and_pressure(labels: Sequence[str]) -> bool:
    return {"eps", "P"} <= identify(labels).keys()


def _header(file: Columns) -> Sequence[str]:
    """The header row, or else a comment that ends in one "name [unit]" for each column."""
    in_comments = (
        re.findall(r"[^\s,;\[(]+\s*[\[(][^\])]*[\])]", line.rpartition(":")[2])
        for line in reversed(file.comments)
    )
    for labels in (file.names or (), *in_comments):
        if len(labels) == file.width and _names_eps_and_pressure(labels):
            return labels
    return file.names or ()


def _given_labels(file: Columns, columns: str | Sequence[str]) -> Sequence[str]:
    labels = columns.split(",") if isinstance(columns, str) else columns
    if len(labels) != file.width:
        raise InputError(
            f"--columns names {len(labels)} columns but {file.path} has {file.width}; "
            "name each, with _ for one to skip"
        )
    return labels


def _labelled_rows(file: Columns, labels: Sequence[str], units: Units, format: str) -> Rows:
    found = identify(labels, units)
    if not {"eps", "P"} <= found.keys():
        has = f"has the columns {', '.join(labels)}" if labels else "has no header"
        raise InputError(
            f"{file.path} {has}, so its energy density and pressure are unknown; give --format, "
            'or name every column, as in --columns "eps[MeV/fm^3],P[MeV/fm^3]"'
        )
    notes = []
    if "n" in found and not known_unit(found["n"].unit, NUMBER_DENSITY):
        notes.append(f"{file.title(found.pop('n').column)} is not used: it has no known unit of n")
    elif "n" in found and known_unit(found["n"].unit, NUMBER_DENSITY) == "n0":
        notes.append(f"n0 is taken as {SATURATION_DENSITY} fm^-3")
    if found["eps"].is_rho and "n" not in found:
        title = file.title(found["eps"].column)
        notes.append(f"{title} is taken as the total energy density, not the rest-mass density")
    factors = [_factor(file, name, label) for name, label in found.items()]
    values = file.read([label.column for label in found.values()]) * factors
    named = dict(zip(found, values.T, strict=True))
    eps, pressure, n = named["eps"], named["P"], named.get("n")
    return Rows(str(file.path), eps, pressure, n, file.place, format, tuple(notes))


def _factor(file: Columns, name: str, label: Label) -> float:
    where = f"{file.path}, {file.title(label.column)}"
    if not label.unit:
        raise InputError(
            f"{where} has no unit; put it in the header, as in {name}[MeV/fm^3], or give --units"
        )
    try:
        return unit_factor(label.unit, name)
    except InputError as error:
        raise InputError(f"{where}: {error}") from None
