"""Information gained on each parameter: Kullback-Leibler divergences of marginals, in bits."""

import numpy as np
from scipy.special import rel_entr

from nsmpi.arrays import Floats, Ints

BINS = 64
# Consecutive stretches of the draws, which a jackknife leaves out in turn.
STRETCHES = 8


class Marginals:
    """Each parameter's distribution before a measurement, in bins of equal probability."""

    def __init__(self, draws: Floats, repeats: Floats) -> None:
        """`draws` is (draw, parameter) in the order of the chains; each counts `repeats` times."""
        self.edges = np.quantile(
            draws, np.arange(1, BINS) / BINS, axis=0, weights=repeats, method="inverted_cdf"
        ).T
        # Half a count in each bin, since a measurement may lead to where no draw has been.
        self.counts = histogram(self.cells(draws), repeats) + 0.5 / STRETCHES

    def cells(self, draws: Floats) -> Ints:
        """(parameter, draw) indices of each value's stretch and bin."""
        stretch = np.arange(len(draws)) * STRETCHES // len(draws)
        bins = [edges.searchsorted(x) for edges, x in zip(self.edges, draws.T, strict=True)]
        return np.asarray(stretch * BINS + np.array(bins), dtype=np.int16)

    def gain(self, cells: Ints, weights: Floats) -> Floats:
        """Bits from these marginals to those of weighted draws.

        Noise alone makes two histograms differ. The jackknife removes that bias, whatever the
        weights and the autocorrelation, so a parameter that gains nothing scatters about zero.
        """
        after = histogram(cells, weights)
        whole = divergence_bits(after.sum(axis=0), self.counts.sum(axis=0))
        parts = divergence_bits(after.sum(axis=0) - after, self.counts.sum(axis=0) - self.counts)
        return np.asarray(STRETCHES * whole - (STRETCHES - 1) * parts.mean(axis=0))


def histogram(cells: Ints, weights: Floats) -> Floats:
    """Weight by stretch, parameter and bin."""
    counts = np.array([np.bincount(row, weights, STRETCHES * BINS) for row in cells], dtype=float)
    return counts.reshape(-1, STRETCHES, BINS).swapaxes(0, 1)


def divergence_bits(after: Floats, before: Floats) -> Floats:
    """The Kullback-Leibler divergence between two histograms, whose bins are the last axis."""
    p, q = (counts / counts.sum(axis=-1, keepdims=True) for counts in (after, before))
    return np.asarray(rel_entr(p, q).sum(axis=-1) / np.log(2))
