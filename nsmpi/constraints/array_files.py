"""Tables of columns in NumPy and HDF5 files, read like those in text."""

import zipfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from nsmpi.arrays import Floats
from nsmpi.columns import MAX_ROWS, NamedColumns, read_columns
from nsmpi.errors import InputError
from nsmpi.settings import require, require_known

_HDF5 = (".h5", ".hdf5", ".hdf", ".he5")


@dataclass
class ArrayColumns(NamedColumns):
    arrays: Sequence[Any]

    def _numbers(self, indices: Sequence[int]) -> Floats:
        for index in indices:
            holds_numbers = self.arrays[index].dtype.kind in "fiub"
            require(holds_numbers, f"{self.path}: {self.title(index)} does not hold real numbers")
        return np.column_stack([self.arrays[index] for index in indices]).astype(np.float64)


def open_table(path: Path, dataset: str | None) -> NamedColumns:
    """The table in a file of any kind; `dataset` chooses among several in HDF5 or .npz."""
    suffix = path.suffix.lower()
    if suffix not in (*_HDF5, ".npz"):
        require(dataset is None, "dataset has no effect: it is for HDF5 and .npz files")
        if suffix != ".npy":
            return read_columns(path)
    require(path.is_file(), f"cannot read {path}: No such file")
    try:
        if suffix == ".npy":
            return _columns_of(path, np.load(path, mmap_mode="r"))
        if suffix == ".npz":
            with np.load(path) as archive:
                arrays = {}
                for name in archive:
                    with suppress(ValueError):  # pickled notes beside the samples stay unread
                        arrays[name] = archive[name]
                return _choose(path, arrays, dataset)
        import h5py

        with h5py.File(path, "r") as file:
            names: list[str] = []
            file.visit(names.append)
            arrays = {name: file[name] for name in names if isinstance(file[name], h5py.Dataset)}
            return _choose(path, arrays, dataset)
    except InputError:
        raise
    except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"cannot read {path}: {str(error).splitlines()[0]}") from None


def _choose(path: Path, arrays: Mapping[str, Any], dataset: str | None) -> ArrayColumns:
    """A table is a 2-D array, an array of records, or a group of 1-D arrays."""
    tables: dict[str, Any] = {}
    for name, array in arrays.items():
        group, _, column = name.rpartition("/")
        if array.ndim == 2 or (array.ndim == 1 and array.dtype.names):
            tables[name] = array
        elif array.ndim == 1 and array.dtype.kind in "fiu":
            tables.setdefault(group or "/", {})[column] = array
    require(tables, f"{path} holds no table of numbers")
    if dataset is None:
        require(
            len(tables) == 1,
            f"{path} holds several tables; set dataset to one of: " + ", ".join(tables),
        )
        (dataset,) = tables
    dataset = dataset.strip("/") or "/"
    require_known(f"dataset in {path}:", dataset, tables)
    return _columns_of(path, tables[dataset])


def _columns_of(path: Path, table: Any) -> ArrayColumns:
    parts = list(table.values()) if isinstance(table, dict) else [table]
    rows = max(max(part.shape, default=0) for part in parts)
    require(0 < rows <= MAX_ROWS, f"{path} must have 1 to {MAX_ROWS:,} rows, not {rows:,}")
    if isinstance(table, dict):
        named = {name: array[()] for name, array in table.items() if len(array) == rows}
    elif table.dtype.names:
        records = table[()].ravel()
        named = {name: records[name] for name in table.dtype.names}
    else:
        require(table.ndim == 2, f"{path} holds an array of shape {table.shape}, not a table")
        columns = list(table[()].T if len(table) == rows else table[()])
        return ArrayColumns(path, None, len(columns), columns)
    return ArrayColumns(path, tuple(named), len(named), list(named.values()))
