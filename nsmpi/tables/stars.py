"""The stars of tabulated EOSs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nsmpi.arrays import Floats
from nsmpi.barotrope_table import BarotropeTable
from nsmpi.batch import Batch
from nsmpi.errors import InputError
from nsmpi.models import TableModel
from nsmpi.quantities import STATUSES
from nsmpi.settings import located, require
from nsmpi.solver import Filters, Solver
from nsmpi.tables.formats import read_arrays, read_table
from nsmpi.tables.labels import Units
from nsmpi.tables.rows import Rows

MASSES = (1.4, 2.0)
POINTS = 200
# MeV/fm^3. A denser first row under pressure may be a core's or self-bound matter's.
_DENSEST_CRUST_JOIN = 200.0
_THIN_SURFACE = 1e-6  # MeV/fm^3; the crust below this is under 10 m thick


@dataclass(frozen=True, eq=False)
class Stars(Mapping[str, float]):
    """One table's stars. It maps M_TOV, R_1.4, Lambda_1.25 ... to a number, or NaN if none."""

    name: str
    format: str
    table: BarotropeTable
    notes: tuple[str, ...]
    batch: Batch  # of this table alone

    def __getitem__(self, name: str) -> float:
        return float(self.batch[name][0])

    def __iter__(self) -> Iterator[str]:
        return iter(self.batch.solver.quantities)

    def __len__(self) -> int:
        return len(self.batch.solver.quantities)

    def __contains__(self, name: object) -> bool:
        return name in self.batch.solver.quantities

    def __repr__(self) -> str:
        return f"<Stars of {self.name}: M_TOV {self['M_TOV']:.3f}, R_1.4 {self['R_1.4']:.2f}>"

    def curve(self, points: int = POINTS) -> dict[str, Any]:
        return stable_curve(self.batch, points)

    def profile(self, mass: float, points: int = POINTS) -> dict[str, Floats]:
        """r, m, eps and P from the centre to the surface; NaN if no star has this mass."""
        columns = self.batch.profile(mass, points)
        return {name: x[0] for name, x in zip(("r", "m", "eps", "P"), columns, strict=True)}


def star(
    table: str | PathLike[str] | None = None,
    *,
    eps: ArrayLike | None = None,
    pressure: ArrayLike | None = None,
    n: ArrayLike | None = None,
    format: str | None = None,
    units: Units = None,
    columns: str | Sequence[str] | None = None,
    surface: str | None = None,
    masses: Sequence[float] = MASSES,
    extras: Sequence[str] = (),
) -> Stars:
    """The stars of a table's file or folder, or of the arrays `eps`, `pressure` and perhaps `n`.

    Arrays are in MeV/fm^3 and fm^-3 unless `units` says otherwise. `surface` overrides what the
    first row shows: "own" crust, our "crust" attached, or "self_bound".
    """
    if isinstance(table, str | PathLike) and eps is None and pressure is None and n is None:
        rows = read_table(table, format, units, columns)
    elif table is None and eps is not None and pressure is not None:
        require(not format and not columns, "format and columns describe a file; arrays take units")
        rows = read_arrays(eps, pressure, n, units)
    else:
        raise InputError("give either a table's path, or the arrays eps= and pressure=")
    return solve_tables([rows], surface, masses=tuple(masses), extras=tuple(extras))[0]


def solve_tables(tables: Sequence[Rows], surface: str | None = None, **options: Any) -> list[Stars]:
    """The stars of each table, with no filter. `options` are those of a Solver."""
    require(tables, "give at least one table")
    barotropes = [_barotrope(rows, surface) for rows in tables]
    solver = Solver(TableModel(barotropes), "fine", filters=Filters.none(), **options)
    batch = solver.solve(np.arange(len(tables), dtype=float)[:, None])
    found = []
    for i, (rows, table) in enumerate(zip(tables, barotropes, strict=True)):
        stars = Stars(rows.name, rows.format, table, rows.notes, batch.take([i]))
        require(
            stars["M_TOV"] > 0.1,
            f"{rows.name} gives no neutron star ({STATUSES[batch.status[i]]}): its energy density "
            f"runs from {table.eps[0]:.3g} to {table.eps[-1]:.3g} MeV/fm^3",
        )
        found.append(replace(stars, notes=(*rows.notes, *_remarks(stars))))
    return found


def stable_curve(batch: Batch, points: int = POINTS) -> dict[str, Any]:
    """M, R, Lambda and eps_c of the first EOS's stable stars, from 0.5 solar masses up.

    Neighbouring points are on one curve only where `branch` is equal.
    """
    curves = batch.curves(points)
    present = np.isfinite(curves.mass[0])
    columns = {
        "M": curves.mass,
        "R": curves.radius,
        "Lambda": np.exp(curves.log_lambda),
        "eps_c": curves.eps_c,
        "branch": curves.branch,
    }
    return {name: values[0, present] for name, values in columns.items()}


def _barotrope(rows: Rows, surface: str | None) -> BarotropeTable:
    with located(rows.name):
        table = BarotropeTable(rows.eps, rows.pressure, rows.n, surface)
        require(
            surface or not table.needs_crust or table.eps[0] < _DENSEST_CRUST_JOIN,
            f"its first row, eps = {table.eps[0]:.4g} and P = {table.pressure[0]:.4g} MeV/fm^3, is "
            "too dense for a crust and no free surface; extend it to lower pressure, or say "
            "--surface crust or --surface self_bound",
        )
    return table


def _remarks(stars: Stars) -> Iterator[str]:
    table = stars.table
    first = f"eps = {table.eps[0]:.4g} MeV/fm^3"
    if table.needs_crust:
        whose = "the study's" if stars.batch.solver.crust else "the BPS+NV"
        yield f"the table starts at {first}, without a whole crust, so {whose} crust is attached"
    elif table.self_bound:
        yield f"the matter is self-bound, with its surface at {first}, so it takes no crust"
    elif table.eps[0] > _THIN_SURFACE:
        yield f"the surface is the first row, {first}; --surface crust adds the layers outside it"
    if stars["ends_before_maximum"]:
        yield "the table ends while the mass still rises: M_TOV is its last star's, a lower bound"
    if stars["cs2_max"] > 1:
        yield (
            f"acausal within the heaviest star: between rows, cs2 reaches {stars['cs2_max']:.4f} "
            f"at eps = {stars['eps_at_cs2_max']:.4g} MeV/fm^3"
        )
    if stars["twins"]:
        yield "there are several stable branches: a quantity at a mass is the least dense star's"
