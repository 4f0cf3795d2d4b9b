"""A model whose EOSs are a fixed list of tables."""

from collections.abc import Sequence

import numpy as np

from nsmpi.arrays import Floats
from nsmpi.declarations import Parameter
from nsmpi.eos.barotrope_table import BarotropeTable, compile_tables
from nsmpi.models.base import Answer, Model, uniform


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
