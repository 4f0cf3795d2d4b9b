"""Thins out the mixture's draws, before they cost an evaluation, where the posterior is low.

A draw passes with a known chance, which the acceptance ratio and the evidence take into account.
So a poor network makes the chain slow, and never wrong.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from nsmpi.arrays import Floats
from nsmpi.kernels import metropolis, surrogate

EPOCHS = 16
FEWEST_VALID_POINTS = 300
# Caution, since a chain sticks where the network wrongly says no: misfits count for less, the odds
# of validity are raised, and the least chance to pass is this share of the mean one.
MISFIT_TRUST = 0.8
ERROR_CAUTION = 2.0
VALIDITY_BENEFIT = 3.0
LEAST_CHANCE_SHARE = 0.25
# What a candidate costs for each dimension, in evaluations of a typical likelihood.
CANDIDATE_COST = 0.005
TRIAL_CANDIDATES = 4000
# The levels that are tried, by the share of candidates that are sure to pass.
SURE_SHARES = np.geomspace(0.7, 0.01, 13)


@dataclass(frozen=True)
class Screen:
    weights: Floats
    # The network's inputs are standardised with these.
    centre: Floats
    spread: Floats
    trust: float = 1.0
    # A draw is sure to pass if its guessed log weight is above `level`.
    level: float = 0.0
    least_log_chance: float = 0.0

    @classmethod
    def fit(
        cls,
        mixture: metropolis.Mixture,
        points: Floats,
        log_likelihoods: Floats,
        log_prior_ratios: Floats,
        generator: np.random.Generator,
    ) -> Self | None:
        """A screen for `mixture`, from evaluated points; None if it would not repay its cost."""
        valid = log_likelihoods > -np.inf
        if valid.sum() < FEWEST_VALID_POINTS:
            return None
        layers = [
            generator.normal(0, rows**-0.5, rows * columns)
            for rows, columns in surrogate.layer_shapes(mixture.dimension)
        ]
        lower, centre, upper = np.quantile(_squash(points), [0.16, 0.5, 0.84], axis=0)
        screen = cls(np.concatenate(layers), centre, (upper - lower) / 2)
        squares = np.where(valid, 2 * (log_likelihoods.max() - log_likelihoods), -1)
        order = np.concatenate([generator.permutation(len(points)) for _ in range(EPOCHS)])
        weights, inputs = screen._single_weights.copy(), screen._inputs(points)
        surrogate.train(weights, inputs, squares.astype(np.float32), order)

        points, squares = points[valid], squares[valid]
        log_weights = log_prior_ratios[valid] - squares / 2
        posterior = np.exp(log_weights - log_weights.max())
        errors = np.sqrt(surrogate.predict(weights, inputs[valid])[0]) - np.sqrt(squares)
        variance = np.average(errors**2, weights=posterior)
        trust = MISFIT_TRUST / (1 + ERROR_CAUTION * variance)
        screen = replace(screen, weights=weights.astype(float), trust=trust)
        return screen._levelled(mixture, points, squares, posterior, generator)

    def _levelled(
        self,
        mixture: metropolis.Mixture,
        points: Floats,
        squares: Floats,
        posterior: Floats,
        generator: np.random.Generator,
    ) -> Self | None:
        """At the level that gives the most effective samples for their cost."""
        trial = mixture.draw(generator, TRIAL_CANDIDATES)
        trial_guesses = self._guess(trial, mixture.log_prior_ratios(trial))
        ratios = mixture.log_prior_ratios(points)
        guesses, log_weights = self._guess(points, ratios), ratios - squares / 2
        weights = posterior * np.exp(log_weights - log_weights.max())
        best, least_cost = None, weights.sum()
        for level in np.quantile(trial_guesses, 1 - SURE_SHARES):
            chances = np.exp(np.minimum(trial_guesses - level, 0))
            least = LEAST_CHANCE_SHARE * chances.mean()
            rate = np.maximum(chances, least).mean()
            # The posterior's mean weight is the number of proposals for one effective sample.
            mean_weight = (weights / np.exp(np.clip(guesses - level, math.log(least), 0))).sum()
            cost = mean_weight * (rate + CANDIDATE_COST * mixture.dimension)
            if cost < least_cost:
                best, least_cost = (
                    replace(self, level=level, least_log_chance=math.log(least)),
                    cost,
                )
        return best

    def log_chances(self, points: Floats, log_prior_ratios: Floats) -> Floats:
        guesses = self._guess(points, log_prior_ratios) - self.level
        return np.fmin(np.fmax(guesses, self.least_log_chance), 0)

    def _guess(self, points: Floats, log_prior_ratios: Floats) -> Floats:
        """ln(L * prior / q), up to a constant."""
        squares, logits = surrogate.predict(self._single_weights, self._inputs(points))
        log_validity = np.minimum(logits + VALIDITY_BENEFIT, 0)
        return np.asarray(log_prior_ratios - self.trust / 2 * squares + log_validity)

    @cached_property
    def _single_weights(self) -> NDArray[np.float32]:
        return self.weights.astype(np.float32)

    def _inputs(self, points: Floats) -> NDArray[np.float32]:
        inputs = np.ones((len(points), len(self.centre) + 1), np.float32)
        inputs[:, :-1] = (_squash(points) - self.centre) / self.spread
        return inputs

    @staticmethod
    def packed_size(dimension: int) -> int:
        return sum(map(math.prod, surrogate.layer_shapes(dimension))) + 2 * dimension + 3

    def pack(self) -> Floats:
        settings = self.trust, self.level, self.least_log_chance
        return np.concatenate([settings, self.centre, self.spread, self.weights])

    @classmethod
    def unpack(cls, vector: Floats, dimension: int) -> Self | None:
        """Zeros stand for no screen."""
        settings, centre, spread, weights = np.split(vector, [3, 3 + dimension, 3 + 2 * dimension])
        return cls(weights, centre, spread, *settings.tolist()) if vector.any() else None


def _squash(points: Floats) -> Floats:
    """Close to the unit cube's coordinates, in which stars change smoothly, but cheaper."""
    return np.asarray(points / np.sqrt(points * points + 2.5))
