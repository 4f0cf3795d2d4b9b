"""Several runs side by side, and Bayes factors between those that rest on the same data."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from os.path import commonpath
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nsmpi.inputs.settings import require, require_known
from nsmpi.quantities import canonical, describe
from nsmpi.text.terminal import aligned
from nsmpi_analysis.digits import interval, with_error
from nsmpi_analysis.figures.style import COLOURS, PAGE, axis_label, new_figure, plain
from nsmpi_analysis.reductions.chains import verdict
from nsmpi_analysis.reductions.marginal import marginal
from nsmpi_analysis.reductions.prior import Estimate, evidence, filtered_prior
from nsmpi_analysis.run import Run

QUANTITIES = ("R_1.4", "R_2.0", "M_TOV", "Lambda_1.4", "cs2_max")
# What the prior is normalised over: all of it; all but what a filter other than the mass cut
# rejects, so that the cut counts as data; or only what passes every filter.
PRIORS = ("whole", "physical", "filtered")


@dataclass(frozen=True)
class Entry:
    """One scenario of one run. `ln_evidence` has a value for each of PRIORS."""

    run: str
    scenario: str
    model: str
    converged: bool
    partial: bool
    quantities: dict[str, dict[str, float]]
    ln_evidence: dict[str, Estimate]

    @property
    def name(self) -> str:
        return f"{self.run}/{self.scenario}"


@dataclass(frozen=True)
class BayesFactor:
    """ln (Z of `first` / Z of `second`), for each of PRIORS."""

    first: str
    second: str
    ln_factor: dict[str, Estimate]


@dataclass(frozen=True)
class Comparison:
    quantities: tuple[str, ...]
    entries: list[Entry]
    bayes_factors: list[BayesFactor]
    left_out: list[str]  # for each run whose model is untrusted Python

    def __str__(self) -> str:
        rows = [["median, 68% interval", "model", *map(_heading, self.quantities)]]
        for entry in self.entries:
            found = [entry.quantities.get(name, {}) for name in self.quantities]
            rows.append([entry.name, entry.model, *(" ".join(interval({**x})) for x in found)])
        priors = [f"{prior} prior" for prior in PRIORS]
        evidences = [[x.name, *_with_errors(x.ln_evidence)] for x in self.entries]
        factors = [
            [f"{x.first} over {x.second}", *_with_errors(x.ln_factor)] for x in self.bayes_factors
        ]
        blocks = [
            aligned(rows),
            aligned([["ln evidence", *priors], *evidences]),
            aligned([["ln Bayes factor", *priors], *factors])
            if factors
            else "No Bayes factor: no two of these have the same constraints and cut on M_TOV.",
        ]
        if failed := [x.name for x in self.entries if not x.converged]:
            blocks.append(f"UNCONVERGED: {', '.join(failed)}. Do not quote these results.")
        if partial := dict.fromkeys(x.run for x in self.entries if x.partial):
            blocks.append(f"Partial, so only complete draws are used: {', '.join(partial)}.")
        return "\n\n".join([*blocks, *self.left_out])

    def plot(self, ax: Axes, name: str) -> None:
        """Each entry's median of a quantity, with its central 68% and 90% intervals."""
        runs = list(dict.fromkeys(entry.run for entry in self.entries))
        for row, entry in enumerate(self.entries):
            if x := entry.quantities.get(name):
                colour = COLOURS[runs.index(entry.run) % len(COLOURS)]
                ax.plot([x["q05"], x["q95"]], [row, row], color=colour, linewidth=0.8)
                ax.plot([x["q16"], x["q84"]], [row, row], color=colour, linewidth=3)
                ax.plot(x["q50"], row, "o", color=colour, markerfacecolor="white", markersize=4)
        ax.set_yticks(range(len(self.entries)), [plain(entry.name) for entry in self.entries])
        ax.set(xlabel=axis_label(name), ylim=(len(self.entries) - 0.5, -0.5))
        ax.locator_params(axis="x", nbins=3)

    def figure(self) -> Figure:
        """A `plot` of each quantity, side by side."""
        names = self.quantities
        figure = new_figure(max(PAGE, 1.5 + 1.1 * len(names)), 0.8 + 0.25 * len(self.entries))
        axes = figure.subplots(1, len(names), sharey=True, squeeze=False)[0]
        for ax, name in zip(axes, names, strict=True):
            self.plot(ax, name)
        return figure


def compare(
    runs: Sequence[Run],
    scenarios: Sequence[str] | None = None,
    quantities: Sequence[str] | None = None,
) -> Comparison:
    """The named scenarios (default: all) of each run that has them."""
    require(runs, "give at least one run")
    require(len({run.path.resolve() for run in runs}) == len(runs), "a run is given twice")
    for name in scenarios or ():
        require_known("scenario", name, dict.fromkeys(x for run in runs for x in run.scenarios))
    chosen = [
        (label, run, scenario)
        for label, run in zip(_labels(runs), runs, strict=True)
        for scenario in run.scenarios
        if not scenarios or scenario in scenarios
    ]
    for run in runs:
        has = ", ".join(run.scenarios)
        require(any(run is x[1] for x in chosen), f"{run.path.name} has only the scenarios {has}")
    names = tuple(map(canonical, quantities or QUANTITIES))
    for name in names:
        require_known("quantity", name, {x: 0 for _, run, s in chosen for x in run.columns(s)})

    entries = [_entry(label, run, scenario, names) for label, run, scenario in chosen]
    data = [_data(run, scenario) for _, run, scenario in chosen]
    factors = [
        _bayes_factor(first, second)
        for (first, ours), (second, theirs) in combinations(zip(entries, data, strict=True), 2)
        if ours == theirs
    ]
    missing = "ln Z against the physical and the filtered prior"
    left_out = [run.trust_note(missing) for run in runs if not run.can_solve]
    return Comparison(names, entries, factors, left_out)


def _labels(runs: Sequence[Run]) -> list[str]:
    """File names, with their folders where names repeat."""
    root = Path(commonpath([run.path.parent for run in runs]))
    stems = [run.path.stem for run in runs]
    return stems if len(set(stems)) == len(runs) else [str(x.path.relative_to(root)) for x in runs]


def _data(run: Run, scenario: str) -> tuple[float, list[str]]:
    """Equal for the same measurements, whatever their names. The mass cut is one of them."""
    constraints = run.study.scenarios[scenario].constraints
    return run.study.solver.filters.min_M_TOV, sorted(c.fingerprint for c in constraints)


def _entry(label: str, run: Run, scenario: str, names: Sequence[str]) -> Entry:
    ln_z, prior = evidence(run, scenario), filtered_prior(run)
    physical = Estimate(np.nan, np.nan)
    if prior.physical:
        share = prior.physical / prior.draws
        error = np.hypot(ln_z.whole.error, np.sqrt(max(1 / share - 1, 0) / prior.draws))
        physical = Estimate(float(ln_z.whole.value - np.log(share)), float(error))
    stored = [name for name in names if name in run.columns(scenario)]
    return Entry(
        run=label,
        scenario=scenario,
        model=run.study.solver.model.name,
        converged=verdict(run, scenario).converged,
        partial=run.partial,
        quantities={name: marginal(run, scenario, name).statistics for name in stored},
        ln_evidence=dict(zip(PRIORS, (ln_z.whole, physical, ln_z.filtered), strict=True)),
    )


def _bayes_factor(first: Entry, second: Entry) -> BayesFactor:
    pairs = {prior: (first.ln_evidence[prior], second.ln_evidence[prior]) for prior in PRIORS}
    ln_factor = {
        prior: Estimate(a.value - b.value, float(np.hypot(a.error, b.error)))
        for prior, (a, b) in pairs.items()
    }
    return BayesFactor(first.name, second.name, ln_factor)


def _heading(name: str) -> str:
    unit = describe(name).unit
    return f"{name} [{unit}]" if unit else name


def _with_errors(estimates: dict[str, Estimate]) -> list[str]:
    return [with_error(x.value, x.error, "+-") for x in estimates.values()]
