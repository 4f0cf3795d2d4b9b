"""Tables of columns in NumPy, HDF5 and JSON files, read like those in text."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from nsmpi.arrays import Floats
from nsmpi.errors import InputError
from nsmpi.inputs.columns import MAX_BYTES, MAX_ROWS, NamedColumns, read_columns
from nsmpi.inputs.packed_files import (
    ZIP_ERRORS,
    read_unpacked,
    require_unpackable,
    require_unzippable,
)
from nsmpi.inputs.settings import require, require_known

_HDF5 = (".h5", ".hdf5", ".hdf", ".he5")
_JSON = (".json", ".json.gz")
_NUMBERS = "fiub"  # NumPy's kinds
# What Bilby and PESummary call a posterior; the rest of its path is the analysis's label.
_POSTERIOR = ("posterior", "posterior_samples")
# What NumPy, h5py and json raise for a damaged file.
_READ_ERRORS = (
    *ZIP_ERRORS,
    KeyError,
    TypeError,
    MemoryError,
    OverflowError,
    SyntaxError,
    TokenError,
)


@dataclass
class ArrayColumns(NamedColumns):
    arrays: Sequence[Any]

    def numbers(self, indices: Sequence[int]) -> Floats:
        rows = max(map(len, self.arrays))
        for index in indices:
            array = self.arrays[index]
            require(
                array.dtype.kind in _NUMBERS and array.shape == (rows,),
                f"{self.path}: {self.title(index)} does not hold {rows:,} real numbers",
            )
        return np.column_stack([self.arrays[index] for index in indices]).astype(np.float64)


def open_table(path: Path, dataset: str | None, limit: int | None = None) -> NamedColumns:
    """The table in a file of any kind.

    Parameters
    ----------
    path : Path
        An HDF5, .npz, .npy or JSON file, known by its suffix; any other is taken as text.
    dataset : str or None
        Which table of several: its path in the file, or the label of a PESummary analysis.
        Without it, the file must hold one table, or one posterior.
    limit : int, optional
        The most bytes to unpack.
    """
    name, limit = path.name.lower(), limit or MAX_BYTES
    if not name.endswith((*_HDF5, *_JSON, ".npz")):
        require(dataset is None, "dataset has no effect: it is for HDF5, JSON and .npz files")
        if not name.endswith(".npy"):
            return read_columns(path, limit)
    require(path.is_file(), f"cannot read {path}: No such file")
    try:
        if name.endswith(".npy"):
            return _columns_of(path, np.lib.format.open_memmap(path, "r"))
        if name.endswith(".npz"):
            return _columns_of(path, _choose(path, _npz_arrays(path, limit), dataset))
        if name.endswith(_JSON):
            arrays = dict(_json_arrays(json.loads(read_unpacked(path, limit))))
            return _columns_of(path, _choose(path, arrays, dataset))
        return _read_hdf5(path, dataset, limit)
    except InputError:
        raise
    except _READ_ERRORS as error:
        cause = str(error).partition("\n")[0][:200] or type(error).__name__
        raise InputError(f"cannot read {path}: {cause}") from None


def _npz_arrays(path: Path, limit: int) -> dict[str, Any]:
    arrays = {}
    with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
        assert archive.zip
        require_unzippable(path, archive.zip.infolist(), limit)
        for name in archive:
            with suppress(ValueError):  # pickled notes beside the samples stay unread
                arrays[name] = archive[name]
    return {name: array for name, array in arrays.items() if isinstance(array, np.ndarray)}


def _json_arrays(node: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """Each list as an array, by its path. Bilby wraps its tables in {"content": ...}."""
    if isinstance(node, dict):
        if "content" in node and ("__dataframe__" in node or "__array__" in node):
            yield from _json_arrays(node["content"], name)
            return
        for key, child in node.items():
            yield from _json_arrays(child, f"{name}/{key[:200]}".removeprefix("/"))
    elif isinstance(node, list):
        try:
            array = np.array(node, dtype=float)
        except (ValueError, TypeError, OverflowError):
            array = np.fromiter(node, dtype=object)
        yield name, array


def _read_hdf5(path: Path, dataset: str | None, limit: int) -> ArrayColumns:
    import h5py

    # Some clusters' file systems have no flock, and nothing writes a published file.
    with h5py.File(path, "r", locking=False) as file:
        names: list[str] = []
        file.visit(names.append)
        arrays = {name: x for name in names if isinstance(x := file[name], h5py.Dataset)}
        table = _choose(path, arrays, dataset)
        parts = table.values() if isinstance(table, dict) else [table]
        require_unpackable(path, path.stat().st_size, sum(x.nbytes for x in parts), limit)
        return _columns_of(path, table)


def _choose(path: Path, arrays: Mapping[str, Any], dataset: str | None) -> Any:
    tables = _tables(arrays)
    require(tables, f"{path} holds no table of numbers")
    posteriors = {_label(name): name for name in tables if _is_posterior(name)}
    choices = posteriors or {name: name for name in tables}
    listed = ", ".join(list(choices)[:30])
    if dataset is None:
        require(len(choices) == 1, f"{path} holds several tables; set dataset to one of: {listed}")
        (dataset,) = choices
    dataset = dataset.strip("/") or "/"
    if dataset not in choices | tables:
        require_known(f"dataset in {path}:", dataset, list(choices)[:30])
    return tables[choices.get(dataset, dataset)]


def _tables(arrays: Mapping[str, Any]) -> dict[str, Any]:
    """A table is a 2-D array, an array of records, or a group of arrays (a dict here)."""
    tables: dict[str, Any] = {}
    groups: dict[str, dict[str, Any]] = {}
    for name, array in arrays.items():
        group, _, column = name.rpartition("/")
        groups.setdefault(group or "/", {})[column] = array
        if array.ndim == 2 or (array.ndim == 1 and array.dtype.names):
            tables[name] = array
    for group, members in groups.items():
        numeric = {k: x for k, x in members.items() if x.dtype.kind in "fiu" and x.ndim in (1, 2)}
        if members.keys() >= {"parameter_names", "samples"}:  # PESummary's JSON and older HDF5
            tables.pop(f"{group}/samples".lstrip("/"), None)
            tables[group] = {key: members[key] for key in ("parameter_names", "samples")}
        elif _is_mesh(numeric):
            for key in numeric:
                tables.pop(f"{group}/{key}".lstrip("/"), None)
            tables[group] = numeric
        elif rows := max((len(x) for x in numeric.values() if x.ndim == 1), default=0):
            # A column of text or of another length stays, so that using it gets a message.
            lists = {key: x for key, x in members.items() if x.ndim == 1 and not x.dtype.names}
            tables[group] = {key: x for key, x in lists.items() if len(x) <= rows}
    return tables


def _is_mesh(arrays: Mapping[str, Any]) -> bool:
    """Whether the arrays are a matrix and its two axes."""
    shapes = sorted((x.shape for x in arrays.values()), key=lambda shape: (len(shape), shape))
    return len(shapes) == 3 and len(shapes[2]) == 2 and shapes[:2] == sorted(zip(shapes[2]))


def _is_posterior(name: str) -> bool:
    return any(part.endswith(_POSTERIOR) for part in name.split("/"))


def _label(name: str) -> str:
    return "/".join(part for part in name.split("/") if part not in _POSTERIOR) or name


def _columns_of(path: Path, table: Any) -> ArrayColumns:
    parts = list(table.values()) if isinstance(table, dict) else [table]
    rows = max(max(part.shape, default=0) for part in parts)
    require(0 < rows <= MAX_ROWS, f"{path} must have 1 to {MAX_ROWS:,} rows, not {rows:,}")
    if isinstance(table, dict):
        named = _group_columns(path, {name: array[()] for name, array in table.items()})
    elif table.dtype.names:
        records = table[()].ravel()
        named = {name: records[name] for name in table.dtype.names}
    else:
        require(table.ndim == 2, f"{path} holds an array of shape {table.shape}, not a table")
        columns = list(table[()].T if len(table) == rows else table[()])
        return ArrayColumns(path, None, len(columns), columns)
    names = tuple(" ".join(name[:200].split()) for name in named)
    return ArrayColumns(path, names, len(named), list(named.values()))


def _group_columns(path: Path, arrays: dict[str, Any]) -> dict[str, Any]:
    if "parameter_names" in arrays and "samples" in arrays:
        names = [x.decode() if isinstance(x, bytes) else str(x) for x in arrays["parameter_names"]]
        return dict(zip(names, np.atleast_2d(arrays["samples"]).T, strict=True))
    if not _is_mesh(arrays):
        return arrays
    height, width = max((x.shape for x in arrays.values()), key=len)
    require(
        height != width,
        f"{path} holds a square matrix, so it is not clear which of its axes is which; "
        "save three columns, with one row for each point of the grid",
    )
    spread = {(height,): (height, 1), (width,): (1, width), (height, width): (height, width)}
    return {
        name: np.broadcast_to(array.reshape(spread[array.shape]), (height, width)).ravel()
        for name, array in arrays.items()
    }
