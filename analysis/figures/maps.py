"""Densities in a plane: heat maps, pairs and corner plots. Each returns the numbers it drew."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import FigureBase
from matplotlib.ticker import MaxNLocator

from nsmpi.arrays import Floats
from nsmpi_analysis.figures.marginals import Numbers, scenario_style
from nsmpi_analysis.figures.style import (
    COLOUR_MAP,
    LABELS,
    axis_label,
    mark_empty,
    mark_limits,
    unit_below,
)
from nsmpi_analysis.reductions.heat_maps import HeatMaps, heat_maps, volume_maps
from nsmpi_analysis.reductions.marginal import marginal
from nsmpi_analysis.reductions.pairs import Surface, pairs
from nsmpi_analysis.run import SLAB, Run

Mapped = Literal["cs2", "trace_anomaly"]
DECADES = 3.5  # of a logarithmic colour scale
SATURATION = 150.0  # MeV/fm^3


def heat_map(
    ax: Axes, run: Run, scenario: str, name: Mapped = "cs2", per_column: bool = False
) -> Numbers:
    """Counts over the number of EOSs or, with `per_column`, over each eps column's maximum."""
    maps = heat_maps(run, scenario)
    if per_column:
        return _map(ax, maps, name, maps.per_column(name), "Count / column's maximum", log=False)
    return _map(ax, maps, name, maps.per_eos(name), "Count / number of EOSs", log=True)


def volume_map(
    ax: Axes, run: Run, scenario: str, name: Mapped = "cs2", mass: float = 1.4
) -> Numbers:
    """The share of the volume of a star of `mass` that lies in each cell."""
    maps = volume_maps(run, scenario, mass)
    ax.set_title(rf"$M = {mass}\,M_\odot$")
    return _map(ax, maps, name, maps.per_eos(name), "Share of the star's volume", log=True)


def joint(ax: Axes, run: Run, scenario: str, x: str, y: str) -> Numbers:
    """The joint posterior density of two parameters or quantities, with no smoothing."""
    found = pairs(run, scenario, (x, y), bins=60, smooth=0, size=SLAB).get((x, y))
    ax.set(xlabel=axis_label(run.describe(x)), ylabel=axis_label(run.describe(y)))
    if found is None:
        return {}
    span = (*marginal(run, scenario, x).edges[[0, -1]], *marginal(run, scenario, y).edges[[0, -1]])
    _image(ax, found.density, span, "Probability density", found.density.max(), log=True)
    return {"x": found.x, "y": found.y, "density": found.density}


def corner(
    figure: FigureBase,
    run: Run,
    names: Sequence[str] | None = None,
    scenarios: Sequence[str] | None = None,
) -> Numbers:
    """68% and 95% contours of each pair of `names` (default: the free parameters).

    It fills an empty figure or subfigure. One scenario is shaded; several are overlaid.
    """
    names, scenarios = names or run.free_parameters, scenarios or run.scenarios
    size, alone = len(names), len(scenarios) == 1
    grid = figure.add_gridspec(size, size, wspace=0.06, hspace=0.06)
    axes = {(i, j): figure.add_subplot(grid[i, j]) for i in range(size) for j in range(i + 1)}
    numbers: Numbers = {}
    for scenario in scenarios:
        style = scenario_style(run, scenario)
        if alone:
            style["linestyle"] = "-"
        surfaces = pairs(run, scenario, names)
        numbers[scenario] = {f"{x} {y}": found for (x, y), found in surfaces.items()}
        for (x, y), found in surfaces.items():
            ax = axes[names.index(y), names.index(x)]
            contours(ax, found, style["color"], style["linestyle"], filled=alone)
        for i, name in enumerate(names):
            if (one := marginal(run, scenario, name)).density.size:
                numbers[scenario][name] = {"edges": one.edges, "density": one.density}
                axes[i, i].stairs(one.density, one.edges, baseline=None, linewidth=0.9, **style)
    limits = [axes[i, i].dataLim.intervalx if axes[i, i].patches else (0, 1) for i in range(size)]
    labels = [axis_label(run.describe(name)) for name in names]
    for (i, j), ax in axes.items():
        ax.set(xlim=limits[j], ylim=limits[i] if j < i else (0, None))
        _corner_axis(ax.xaxis, labels[j] if i == size - 1 else None)
        _corner_axis(ax.yaxis, labels[i] if i > j == 0 else None)
    figure.align_labels()
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="upper right", borderaxespad=2)
    return numbers


def contours(
    ax: Axes, found: Surface, colour: Any, dashes: Any = "-", filled: bool = False
) -> None:
    """The 95% and the 68% region."""
    levels = np.unique(found.levels[found.levels < found.density.max()])
    if not levels.size:
        return
    # The grid is of bin centres: carry the outer bins on to their edges.
    x, y = (np.r_[1.5 * v[0] - v[1] / 2, v, 1.5 * v[-1] - v[-2] / 2] for v in (found.x, found.y))
    grid = (x, y, np.pad(found.density, 1, "edge").T)
    if filled:
        shades = [(colour, alpha) for alpha in (0.25, 0.6)]
        ax.contourf(*grid, [*levels, found.density.max()], colors=shades)
    else:
        ax.contour(*grid, levels, colors=[colour], linestyles=[dashes], linewidths=(0.5, 0.9))


def _corner_axis(axis: Axis, label: str | None) -> None:
    """Ticks on the outer panels only, as they are most of the cost; clear of the neighbours."""
    if label is None:
        axis.set_visible(False)
        return
    low, high = axis.get_view_interval()
    low, high = low + 0.1 * (high - low), high - 0.1 * (high - low)
    ticks = np.asarray(MaxNLocator(3, steps=[1, 2, 3, 4, 5]).tick_values(low, high))
    axis.set_ticks(ticks[(low <= ticks) & (ticks <= high)])
    axis.set_label_text(unit_below(label), fontsize=8)
    axis.set_tick_params(labelsize=7, labelrotation=45)


def _map(ax: Axes, maps: HeatMaps, name: Mapped, values: Floats, label: str, log: bool) -> Numbers:
    eps, edges = maps.eps_edges, maps.edges[name]
    ax.set(xlabel=LABELS["eps"], ylabel=LABELS[name])
    # All EOSs share the crust, so its cells would take the top of the colour scale.
    top = values[eps[:-1] >= SATURATION].max(initial=0) or values.max()
    _image(ax, values, (eps[0], eps[-1], edges[0], edges[-1]), label, top, log)
    if top:
        # Leave out the densities that hardly any EOS reaches: there a column is one EOS's noise.
        weight = maps.counts[name].sum(axis=1)
        last = np.flatnonzero(weight >= 1e-3 * weight.max())[-1]
        lowest = edges[np.flatnonzero(values[: last + 1].any(axis=0))[0]]
        ax.set_xlim(0, eps[last + 1])
        # A margin, so that the frame hides no row: a density jump lies along cs2 = 0.
        ax.set_ylim((0 if name == "cs2" else min(lowest, -0.1)) - 0.02, edges[-1] + 0.02)
    mark_limits(ax, name, "black" if log else "white")
    return {"draws": maps.draws, "eps_edges": eps, "edges": edges, "values": values}


def _image(ax: Axes, values: Floats, span: Any, label: str, top: float, log: bool) -> None:
    if not top:
        mark_empty(ax)
        return
    floor = max(top / 10**DECADES, min(values[values > 0].min(), top / 10))
    norm = LogNorm(floor, top) if log else Normalize(0, top)
    shown = np.where(values >= floor, values, np.nan) if log else values
    style: dict[str, Any] = {"origin": "lower", "aspect": "auto", "interpolation": "none"}
    image = ax.imshow(shown.T, cmap=COLOUR_MAP, norm=norm, extent=span, **style)
    if not log:
        ax.set_facecolor(image.cmap(0.0))
    extend: Any = "max" if values.max() > top else "neither"
    ax.figure.colorbar(image, ax=ax, label=label, pad=0.02, extend=extend).minorticks_off()
