"""Which figures a run's report has, and their captions."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from nsmpi.errors import InputError
from nsmpi_analysis.figures import bands, sheets
from nsmpi_analysis.figures.listing import ReportFigure, parts, posteriors
from nsmpi_analysis.figures.marginals import prior_filters_data
from nsmpi_analysis.figures.sheets import Sheet
from nsmpi_analysis.figures.style import journal_style
from nsmpi_analysis.paper.figures import paper_figures
from nsmpi_analysis.reductions.bands import own_columns
from nsmpi_analysis.reductions.chains import quantity_names
from nsmpi_analysis.reductions.marginal import is_reduced
from nsmpi_analysis.reductions.sizes import band_draws
from nsmpi_analysis.run import Run, refusal

# A corner or trace plot of more parameters cannot be read, so it is split.
MOST_PARAMETERS = 12
MOST_QUANTITIES, MOST_COLUMNS = 24, 6
VOLUME_MASSES = (1.4, 2.0)


def catalogue(run: Run) -> dict[str, ReportFigure]:
    """The figures that can be drawn: without those that need an untrusted model."""
    return {entry.name: entry for entry in _entries(run) if run.can_solve or not entry.solves}


def draw(run: Run, name: str) -> Sheet:
    entries = catalogue(run)
    if name not in entries:
        if any(entry.name == name for entry in _entries(run)):
            raise refusal(run.study)
        raise InputError(f"this run has no figure {name!r}; it has {', '.join(entries)}")
    for scenario in run.scenarios:
        wanted = entries[name].quantities
        run.compute(scenario, [x for x in wanted if not is_reduced(run, scenario, x)])
    with journal_style():
        return entries[name].make()


def _entries(run: Run) -> tuple[ReportFigure, ...]:
    return (*_posterior_figures(run), *_eos_figures(run), *_parameter_figures(run))


def _posterior_figures(run: Run) -> Iterator[ReportFigure]:
    numbered = list(paper_figures(run))
    yield from numbered
    shown = {name for figure in numbered for name in figure.quantities}
    rest = [name for name in quantity_names(run, run.focus) if name not in shown]
    groups = {
        "constraint_parameters": (
            "The parameters that constraints bring.",
            [name for name in rest if name in run.parameters],
        ),
        "quantities": (
            "The other stored quantities.",
            [x for x in rest if x in run.columns(run.focus) and x not in run.parameters],
        ),
        "added": (
            "Quantities that were added after the run.",
            [name for name in rest if name not in run.columns(run.focus)],
        ),
    }
    for name, (caption, names) in groups.items():
        for suffix, part in parts(names, MOST_QUANTITIES):
            yield posteriors(run, name + suffix, caption, part, 4 if len(part) > 6 else 3)


def _eos_figures(run: Run) -> Iterator[ReportFigure]:
    def entry(name: str, caption: str, sheet: Callable[..., Sheet], *args: object) -> ReportFigure:
        return ReportFigure(name, "eos", caption, partial(sheet, run, *args), solves=True)

    size = band_draws(run)
    levels = f"Median, 68% and 90% bands from up to {size:,} draws"
    stars = f"{levels}, over the draws with a stable star of that mass, until under 5% have one."
    caption = f"Radius at each mass. {stars} The data are 68% and 95% contours, or 1-sigma bars."
    yield entry("mass_radius", caption, sheets.each_scenario, bands.mass_radius)
    caption = "The stable branches of 64 draws. An unstable stretch is a gap."
    yield entry("curves", caption, sheets.each_scenario, bands.mass_radius_curves, 4, 2.2)
    yield entry("tidal", f"Tidal deformability. {stars}", sheets.each_scenario, bands.tidal, 2, 2.2)

    matter = (
        f"{levels} for {run.label(run.focus)}; for other scenarios, the 90% band's edges. Each EOS "
        "counts up to the centre of its densest stable star; a band ends when under 5% are left."
    )
    names = ("pressure", "pressure_n", "cs2", "trace_anomaly")
    yield entry("matter", f"The EOS. {matter}", sheets.matter, run.focus, names)
    model = run.study.solver.model
    theta = run.study.priors.transform(np.full((1, len(run.free_parameters)), 0.5))
    theta = theta[:, : len(model.parameters)]
    if run.can_solve and model.nuclear_matter(theta, [0.16]):
        caption = f"The hadronic model in beta equilibrium, with no quark share. {matter}"
        names_n = ("symmetry_energy", "proton_fraction")
        yield entry("nuclear_matter", caption, sheets.matter, run.focus, names_n)
    for suffix, part in parts(own_columns(run), MOST_COLUMNS):
        caption = f"The model's own columns. {matter}"
        yield entry(f"columns{suffix}", caption, sheets.matter, run.focus, part, bands.column)
    if run.can_solve and (landmarks := model.transition(theta)):
        caption = (
            "The chance that a star of a given mass reaches the transition, over the draws that "
            "have such a star. Of twins, the denser counts."
        )
        yield entry("transition", caption, sheets.transition, list(landmarks))
    caption = (
        f"Sound speed and trace anomaly at a random point inside a star, for {run.label(run.focus)}"
        f": weighted by 4πr² dr in the least dense such star, from up to {size:,} draws."
    )
    yield entry("volume_maps", caption, sheets.volume_maps, run.focus, VOLUME_MASSES)


def _parameter_figures(run: Run) -> Iterator[ReportFigure]:
    free = list(run.free_parameters)
    stages = "prior, filtered prior" if run.can_solve else "prior"
    caption = f"Each free parameter's {stages} and posteriors."
    make = partial(sheets.distributions, run, prior_filters_data, free, 4)
    yield ReportFigure("prior_filters_data", "stages", caption, make)
    stars = ["R_1.4", "R_2.0", "Lambda_1.4", "Lambda_2.0", "M_TOV", "cs2_max"]
    make = partial(sheets.corner, run, stars, run.scenarios)
    yield ReportFigure(
        "star_corner", "corner", "68% and 95% regions of the stars' properties.", make
    )
    for scenario in run.scenarios:
        label = run.label(scenario)
        for suffix, names in parts(free, MOST_PARAMETERS):
            caption = f"68% and 95% regions of the parameters, for {label}."
            make = partial(sheets.corner, run, names, [scenario])
            yield ReportFigure(f"corner{suffix}_{scenario}", "corner", caption, make)
            caption = (
                f"{label}. Left: traces of up to 16 chains. Right: each chain's ranks among all "
                "draws, white at its fair share, dark red at twice that and dark blue at none."
            )
            make = partial(sheets.mixing, run, scenario, names)
            yield ReportFigure(f"chains{suffix}_{scenario}", "chains", caption, make)
