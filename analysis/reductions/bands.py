"""Credible bands: of the EOS over density, and of the stars over mass."""

from dataclasses import dataclass

import numpy as np

from nsmpi.arrays import Floats
from nsmpi.stars.batch import Batch
from nsmpi.stars.twins import on_each_branch
from nsmpi_analysis.reductions.batches import densest_centre, in_batches
from nsmpi_analysis.reductions.marginal import QUANTILES
from nsmpi_analysis.run import Run, reduction

BAND_DRAWS = 8192
POINTS = 80
LOWEST_MASS = 0.5
LOWEST_EPS, LOWEST_N = 75.0, 0.08  # half of saturation, in MeV/fm^3 and fm^-3
NUCLEAR_N = np.linspace(LOWEST_N, 0.64, 36)  # to four times saturation


@dataclass(frozen=True)
class Band:
    """At each x, quantiles over the draws that have a value there, and the share of such draws."""

    x: Floats
    share: Floats
    q05: Floats
    q16: Floats
    q50: Floats
    q84: Floats
    q95: Floats


def band(x: Floats, values: Floats) -> Band:
    """From (draw, len(x)) values, NaN where a draw has none."""
    count = np.isfinite(values).sum(axis=0)
    ordered = np.sort(np.where(np.isfinite(values), values, np.nan), axis=0)  # NaN goes last
    # np.nanquantile would loop over the columns, and warn of the empty ones.
    rows = np.rint(np.outer(list(QUANTILES.values()), np.maximum(count - 1, 0))).astype(int)
    return Band(x, count / len(values), *np.take_along_axis(ordered, rows, axis=0))


@reduction
def matter_bands(run: Run, scenario: str, size: int = BAND_DRAWS) -> dict[str, Band]:
    """Each EOS counts up to the centre of its densest stable star.

    "pressure", "cs2" and "trace_anomaly" are over energy density. "pressure_n" is over baryon
    density, as are "symmetry_energy" and "proton_fraction" if the model has nuclear matter.
    """
    solver, theta = run.study.solver, run.subsample(scenario, size)
    ends = in_batches(solver, theta, _densest_matter)
    eps, n = _grid(LOWEST_EPS, ends[:, 0]), _grid(LOWEST_N, ends[:, 1])

    def profiles(batch: Batch) -> Floats:
        over_eps, over_n = batch.matter(eps=eps), batch.matter(n=n)
        return np.stack([over_eps.pressure, over_eps.cs2, over_n.pressure], axis=1)

    pressure, cs2, pressure_n = in_batches(solver, theta, profiles).swapaxes(0, 1)
    over_eps = {"pressure": pressure, "cs2": cs2, "trace_anomaly": 1 / 3 - pressure / eps}
    groups = (
        (eps, ends[:, 0], over_eps),
        (n, ends[:, 1], {"pressure_n": pressure_n}),
        (NUCLEAR_N, ends[:, 1], solver.model.nuclear_matter(theta, NUCLEAR_N) or {}),
    )
    return {
        name: band(grid, np.where(grid <= end[:, None], values, np.nan))
        for grid, end, group in groups
        for name, values in group.items()
    }


@reduction
def star_bands(run: Run, scenario: str, size: int = BAND_DRAWS) -> dict[str, Band]:
    """Over mass. "R" and "Lambda" are of the least dense stable star, like R_1.4.

    "R_disconnected" and "Lambda_disconnected" are of the densest star on a later stable branch.
    """
    mass = _masses(run, scenario, size)

    def stars(batch: Batch) -> Floats:
        first = [batch.at_mass(name, mass) for name in ("R", "Lambda")]
        later = [on_later_branch(batch, name, mass) for name in ("R", "Lambda")]
        return np.stack([*first, *later], axis=1)

    values = in_batches(run.study.solver, run.subsample(scenario, size), stars)
    names = ("R", "Lambda", "R_disconnected", "Lambda_disconnected")
    return {name: band(mass, values[:, i]) for i, name in enumerate(names)}


@reduction
def transition_chance(run: Run, scenario: str, size: int = BAND_DRAWS) -> dict[str, Floats]:
    """Over "mass": the chance that the centre is past each landmark of the model's transition.

    It is taken over the "share" of the draws with a stable star of that mass; of twins, the
    denser one counts. Empty if the model has no transition.
    """
    solver, theta = run.study.solver, run.subsample(scenario, size)
    landmarks = solver.model.transition(theta)
    if not landmarks:
        return {}
    mass = _masses(run, scenario, size)

    def densest(batch: Batch) -> Floats:
        return np.fmax(batch.at_mass("eps_c", mass), on_later_branch(batch, "eps_c", mass))

    eps_c = in_batches(solver, theta, densest)
    count = np.isfinite(eps_c).sum(axis=0)
    stars = np.where(count > 0, count, np.nan)
    chances = {name: (eps_c >= x[:, None]).sum(axis=0) / stars for name, x in landmarks.items()}
    return {"mass": mass, "share": count / len(theta), **chances}


@reduction
def sample_curves(run: Run, scenario: str, size: int = 64) -> dict[str, Floats]:
    """ "mass" and "radius" along some draws' stable branches: one line, broken by NaN."""
    theta = run.subsample(scenario, size)[:size]
    curves = run.study.solver.solve(theta).curves(lowest_mass=LOWEST_MASS)
    starts = np.diff(curves.branch, axis=1, prepend=-2) != 0
    breaks = np.flatnonzero(starts)
    return {x: np.insert(getattr(curves, x).ravel(), breaks, np.nan) for x in ("mass", "radius")}


def on_later_branch(batch: Batch, name: str, mass: Floats) -> Floats:
    """R, Lambda or eps_c at each mass, on the last branch but the first that has it."""
    result = np.full((len(batch), len(mass)), np.nan)
    branch = batch.curves(lowest_mass=LOWEST_MASS).branch
    rows = np.flatnonzero(branch[:, -1] != branch[:, 0])
    stars = on_each_branch(batch.take(rows).curves(lowest_mass=LOWEST_MASS), name, mass)
    for later in np.moveaxis(stars, 2, 0)[1:]:
        result[rows] = np.where(np.isnan(later), result[rows], later)
    return result


def _densest_matter(batch: Batch) -> Floats:
    """(EOS, 2): eps and n at the centre of the densest stable star."""
    eps = densest_centre(batch)
    beyond = batch.matter(eps=eps[:, None]).n[:, 0]
    return np.column_stack([eps, np.fmax(batch["n_c_TOV"], beyond)])


def _grid(lowest: float, ends: Floats) -> Floats:
    """From `lowest` to where nearly all the draws have ended."""
    highest = np.quantile(ends[np.isfinite(ends)], 0.99) if np.isfinite(ends).any() else 0.0
    return np.linspace(lowest, max(highest, 2 * lowest), POINTS)


def _masses(run: Run, scenario: str, size: int) -> Floats:
    heaviest = np.fmax.reduce(run.thinned(scenario, "M_TOV", size), axis=None, initial=1.0)
    return np.arange(np.ceil(LOWEST_MASS * 25), heaviest * 25) / 25
