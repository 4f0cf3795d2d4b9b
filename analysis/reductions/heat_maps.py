"""Heat maps of the sound speed and the trace anomaly over energy density."""

from dataclasses import dataclass, replace

import numpy as np

from nsmpi.arrays import Floats, batches
from nsmpi.stars.batch import Batch
from nsmpi_analysis.reductions.bands import densest_centre
from nsmpi_analysis.reductions.sizes import band_draws
from nsmpi_analysis.run import Run, reduction
from nsmpi_analysis.solving import BATCH, distinct_states, in_batches

EPS_BINS, CS2_BINS, ANOMALY_BINS = 160, 100, 200
PIECE = 2**15  # draws in one task of the farm


@dataclass(frozen=True)
class HeatMaps:
    """Weights in (eps bin, value bin), summed over `draws` EOSs; values are at bin centres."""

    draws: int
    eps_edges: Floats
    edges: dict[str, Floats]
    counts: dict[str, Floats]

    def per_eos(self, name: str) -> Floats:
        return self.counts[name] / max(self.draws, 1)

    def per_column(self, name: str) -> Floats:
        """Each eps column scaled to a maximum of 1."""
        peak = self.counts[name].max(axis=1, keepdims=True)
        scaled: Floats = self.counts[name] / np.where(peak > 0, peak, 1.0)
        return scaled

    def __add__(self, other: "HeatMaps") -> "HeatMaps":
        counts = {name: x + other.counts[name] for name, x in self.counts.items()}
        return replace(self, draws=self.draws + other.draws, counts=counts)


@reduction
def heat_maps(run: Run, scenario: str) -> HeatMaps:
    """Every stored draw, repeats too, adds 1 to each eps bin up to its densest star's centre.

    For a model that is not vectorised, only the draws of the bands do.
    """
    if run.is_slow:
        return _accumulate(run, scenario, run.subsample(scenario, band_draws(run)), None)
    pieces = (piece(run, scenario, draws) for draws in run.slabs(scenario, PIECE))
    return sum(pieces, empty_maps(run, scenario))


def piece(run: Run, scenario: str, draws: slice) -> HeatMaps:
    """What one range of draws adds to `heat_maps`."""
    return _accumulate(run, scenario, run.states(scenario, draws), None)


@reduction
def volume_maps(run: Run, scenario: str, mass: float, size: int | None = None) -> HeatMaps:
    """Each EOS adds to an eps bin the share of the volume, 4 pi r^2 dr, of its star of `mass`.

    The star is the least dense stable one. `draws` counts the EOSs that have such a star.
    """
    return _accumulate(run, scenario, run.subsample(scenario, size or band_draws(run)), mass)


@reduction
def empty_maps(run: Run, scenario: str) -> HeatMaps:
    """Bins that reach the densest centre and the highest sound speed of any draw."""

    def highest(name: str, least: float) -> float:
        slabs = (run.draws(scenario, name, draws) for draws in run.slabs(scenario))
        return max(float(np.fmax.reduce(x, axis=None, initial=least)) for x in slabs)

    # The file does not store the centre of a twin that is denser than the heaviest star.
    theta = run.subsample(scenario, min(BATCH, band_draws(run)))
    centres = in_batches(run.solve, theta, densest_centre)
    densest = highest("eps_c_TOV", np.fmax.reduce(centres, initial=1.0))
    width = 2.5 * np.ceil(densest / EPS_BINS / 2.5)
    cs2 = highest("cs2_max", 1.0)
    edges = {
        "cs2": np.linspace(0, cs2, CS2_BINS + 1),
        "trace_anomaly": np.linspace(1 / 3 - cs2, 1 / 3, ANOMALY_BINS + 1),  # P/eps <= max cs2
    }
    counts = {name: np.zeros((EPS_BINS, len(x) - 1)) for name, x in edges.items()}
    return HeatMaps(0, width * np.arange(EPS_BINS + 1), edges, counts)


def _accumulate(run: Run, scenario: str, theta: Floats, mass: float | None) -> HeatMaps:
    states, repeats = distinct_states(theta)
    total = empty = empty_maps(run, scenario)
    eps = (empty.eps_edges[1:] + empty.eps_edges[:-1]) / 2
    for part in batches(len(states), BATCH):
        batch, times = run.solve(states[part]), repeats[part]
        if mass is None:
            weights = (eps <= densest_centre(batch)[:, None]).astype(float)
            draws = times.sum()
        else:
            weights = _volume_shares(batch, mass, empty.eps_edges)
            draws = times[weights.any(axis=1)].sum()
        weights *= times[:, None]
        matter = batch.matter(eps=eps)
        values = {"cs2": matter.cs2, "trace_anomaly": 1 / 3 - matter.pressure / eps}
        counts = {name: _histogram(x, weights, empty.edges[name]) for name, x in values.items()}
        total += replace(empty, draws=int(draws), counts=counts)
    return total


def _histogram(values: Floats, weights: Floats, edges: Floats) -> Floats:
    """Of each column of `values`: ten times faster than np.histogram2d, as the bins are even."""
    bins = len(edges) - 1
    # The margin keeps a value that lies on the outer edge, such as cs2 = 1, in the map.
    place = (values - edges[0]) * (bins / (edges[-1] - edges[0]) * (1 - 1e-9)) + 1e-8
    inside = (weights > 0) & (place >= 0) & (place < bins)
    cell = (place + bins * np.arange(EPS_BINS))[inside].astype(np.intp)
    counts = np.bincount(cell, weights[inside], EPS_BINS * bins)
    return counts.astype(float).reshape(EPS_BINS, bins)


def _volume_shares(batch: Batch, mass: float, eps_edges: Floats) -> Floats:
    """(EOS, eps bin); zero for an EOS with no such star."""
    profile = batch.profile(mass)
    shares = np.zeros((len(batch), len(eps_edges) - 1))
    for row in np.flatnonzero(np.isfinite(profile.radius[:, -1])):
        radius = np.interp(-eps_edges, -profile.eps[row], profile.radius[row])
        shares[row] = -np.diff((radius / profile.radius[row, -1]) ** 3)
    return shares
