"""Whether a calibration's ranks are uniform: the tests, their summary and the P-P plot."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats

from nsmpi.quantities import describe
from nsmpi.simulation.figures import panels

# The chance that a right study fails, shared among all its tests.
FALSE_ALARM = 0.01
MOST_UNCONVERGED_SHARE = 0.05
# Fewer would pass almost anything.
FEWEST_SIMULATIONS = 20


class RankTest:
    """Of one scenario, among `scenarios` that are judged together."""

    def __init__(
        self, names: Sequence[str], simulations: Sequence[dict[str, Any]], scenarios: int = 1
    ) -> None:
        self.names = names
        self.ranks = np.array([simulation["ranks"] for simulation in simulations])
        self.unconverged = sum(not simulation["converged"] for simulation in simulations)
        # Ranks show a shifted posterior; folded about the median, one too narrow or too wide.
        tests = [
            stats.ks_1samp(x, stats.uniform.cdf) for x in (self.ranks, abs(2 * self.ranks - 1))
        ]
        self.p_values = np.minimum(2 * np.min([test.pvalue for test in tests], axis=0), 1)
        self.least_p_value = FALSE_ALARM / (len(names) * scenarios)
        self.failures = [
            name for name, p in zip(names, self.p_values, strict=True) if p < self.least_p_value
        ]

    @property
    def word(self) -> str:
        if self.failures:
            return "failed"
        sound = self.unconverged <= MOST_UNCONVERGED_SHARE * len(self.ranks)
        return "passed" if sound and len(self.ranks) >= FEWEST_SIMULATIONS else "inconclusive"

    def describe(self) -> str:
        worst = int(self.p_values.argmin())
        text = (
            f"{self.word} on {len(self.ranks):,} simulations; the lowest p-value is "
            f"{self.p_values[worst]:.2g} ({self.names[worst]}), and below "
            f"{self.least_p_value:.2g} fails"
        )
        if self.failures:
            text += f"; not uniform: {', '.join(self.failures)}"
        if self.unconverged:
            text += f"; {self.unconverged:,} did not converge (raise --burn-in or --steps)"
        if len(self.ranks) < FEWEST_SIMULATIONS:
            text += f"; a pass needs {FEWEST_SIMULATIONS} simulations"
        return text

    def summary(self) -> dict[str, Any]:
        return {
            "verdict": self.word,
            "simulations": len(self.ranks),
            "unconverged": self.unconverged,
            "least_p_value": self.least_p_value,
            "p_values": dict(zip(self.names, self.p_values.tolist(), strict=True)),
        }

    def draw(self, stem: Path) -> None:
        count, levels = len(self.ranks), np.linspace(0, 1, 201)
        with panels(stem, len(self.names)) as (figure, axes):
            for ax, name, ranks, p in zip(
                axes, self.names, self.ranks.T, self.p_values, strict=True
            ):
                for confidence in (0.6827, 0.9545, 0.9973):
                    low, high = stats.binom.interval(confidence, count, levels)
                    ax.fill_between(levels, low / count, high / count, color="k", alpha=0.1, lw=0)
                ax.ecdf(ranks, color="C5" if name in self.failures else "C0")
                ax.set(xlim=(0, 1), ylim=(0, 1), xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
                ax.set_title(f"${describe(name).label}$:  p = {p:.2g}")
            figure.suptitle(f"Calibration {self.word}: {count:,} simulations")
            figure.supxlabel("Posterior probability below the truth")
            figure.supylabel("Share of simulations")


Verdict = RankTest
