"""Models whose EOSs are tables: a fixed list, or what a user's function returns."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from nsmpi.arrays import Floats
from nsmpi.declarations import Parameter
from nsmpi.eos.barotrope_table import (
    BarotropeTable,
    compile_rows,
    compile_tables,
    find_fault,
    surface_codes,
)
from nsmpi.errors import InputError
from nsmpi.models.base import Answer, Model, uniform

TableFunction = Callable[[dict[str, Floats]], Mapping[str, ArrayLike]]


class TableModel(Model):
    """Its one parameter is the number of a table, from 0."""

    name = "table"
    kernel = "tabulated"
    registered = False

    def __init__(self, tables: Sequence[BarotropeTable]) -> None:
        self.tables = tuple(tables)
        count = len(self.tables)
        self.declarations = (Parameter("table", prior=uniform(0, count), domain=(-1, count)),)

    def answer(self, theta: Floats) -> Answer:
        used, numbers = np.unique(theta.astype(int), return_inverse=True)
        tables = compile_tables([self.tables[number] for number in used])
        return Answer(numbers.reshape(-1, 1).astype(float), tables)


class PythonModel(Model):
    """`function` maps each parameter's (n,) values to eps, pressure and perhaps n, as (n, rows).

    A table ends before its first NaN or masked value, so that tables may differ in length.
    """

    name = "python"
    kernel = "tabulated"
    registered = False

    def __init__(self, function: TableFunction, parameters: Sequence[str]) -> None:
        self.function = function
        self.declarations = [Parameter(name) for name in parameters]

    def answer(self, theta: Floats) -> Answer:
        columns = self._call(theta)
        present = np.logical_and.accumulate(~np.isnan(columns).any(axis=0), axis=1)
        starts = np.concatenate([[0], present.sum(axis=1).cumsum()])
        rows = np.full((starts[-1], 3), np.nan)
        for index, column in enumerate(columns):
            rows[:, index] = column[present]
        if fault := find_fault(rows[:, : len(columns)], starts):
            pairs = zip(self.parameters, theta[fault[0]].tolist(), strict=True)
            at = " ".join(f"{name}={value!r}" for name, value in pairs)
            raise InputError(f"the model's table for {at}: {fault[1]}")
        surfaces = surface_codes(rows[starts[:-1], 0], rows[starts[:-1], 1])
        numbers = np.arange(len(theta), dtype=float)[:, None]
        return Answer(numbers, compile_rows(rows, starts, surfaces))

    def _call(self, theta: Floats) -> Floats:
        result = self.function(dict(zip(self.parameters, theta.T.copy(), strict=True)))
        if not isinstance(result, Mapping) or set(result) - {"n"} != {"eps", "pressure"}:
            raise InputError("a model must return a dict of eps, pressure and, if it likes, n")
        names = [name for name in ("eps", "pressure", "n") if name in result]
        columns: list[Floats] = [
            np.ma.filled(np.ma.asarray(result[name], float), np.nan) for name in names
        ]
        try:
            shape = (len(theta), columns[1].shape[-1])
            return np.stack([np.broadcast_to(column, shape) for column in columns])
        except (ValueError, IndexError):
            shapes = ", ".join(f"{k} {c.shape}" for k, c in zip(names, columns, strict=True))
            raise InputError(
                f"a model must return arrays of shape ({len(theta)}, rows), not {shapes}"
            ) from None
