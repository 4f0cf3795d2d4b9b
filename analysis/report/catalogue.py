"""Which figures a run's report has, and their captions."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from nsmpi.arrays import ceil_div
from nsmpi.errors import InputError
from nsmpi.inputs.trust import refusal
from nsmpi_analysis.figures import bands, sheets
from nsmpi_analysis.figures.marginals import posterior, prior_filters_data
from nsmpi_analysis.figures.sheets import Sheet
from nsmpi_analysis.figures.style import journal_style
from nsmpi_analysis.reductions.bands import BAND_DRAWS
from nsmpi_analysis.reductions.chains import quantity_names
from nsmpi_analysis.reductions.heat_maps import VOLUME_DRAWS
from nsmpi_analysis.run import Run

HADRONIC = ("K0", "J0", "Esym0", "Jsym", "L", "Ksym")
# A corner or trace plot of more parameters cannot be read, so it is split.
MOST_PARAMETERS = 12
MOST_QUANTITIES = 24


@dataclass(frozen=True)
class Entry:
    """`section` is where on the page it stands: "paper", "chains", "stages", "eos" or "corner"."""

    name: str
    section: str
    caption: str
    make: Callable[[], Sheet]
    solves: bool = False  # whether it solves EOSs again


def catalogue(run: Run) -> dict[str, Entry]:
    """The figures that can be drawn: without those that need an untrusted model."""
    return {entry.name: entry for entry in _entries(run) if run.can_solve or not entry.solves}


def draw(run: Run, name: str) -> Sheet:
    entries = catalogue(run)
    if name not in entries:
        if any(entry.name == name for entry in _entries(run)):
            raise refusal("model")
        raise InputError(f"this run has no figure {name!r}; it has {', '.join(entries)}")
    with journal_style():
        return entries[name].make()


def _entries(run: Run) -> tuple[Entry, ...]:
    return (*_paper_figures(run), *_eos_figures(run), *_parameter_figures(run))


def _paper_figures(run: Run) -> Iterator[Entry]:
    def posteriors(name: str, caption: str, names: list[str], columns: int) -> Entry:
        make = partial(sheets.distributions, run, posterior, names, columns)
        return Entry(name, "paper", caption, make)

    model, label = run.study.solver.model.name, run.label(run.focus)
    rest = [name for name in run.parameters if name not in HADRONIC]
    if set(HADRONIC) <= set(run.parameters):
        yield posteriors("fig1", "The hadronic parameters.", list(HADRONIC), 2)
        if model == "crossover":
            yield posteriors("fig2", "The quark parameters.", ["a", "t"], 1)
            yield posteriors("fig3", "The crossover's centre and width.", ["eps_bar", "Gamma"], 1)
        elif rest:
            yield posteriors("fig3", "The other parameters.", rest, 1 if len(rest) < 4 else 2)
    else:
        columns = 2 if len(run.parameters) < 9 else 4
        yield posteriors("fig1", "The model's parameters.", list(run.parameters), columns)

    radii = ["R_1.4", "R_2.0", "M_TOV"]
    yield posteriors("fig4", "Radii, and the maximum mass.", radii, 1)
    caption = (
        f"Sound speed and trace anomaly for {label}. Every stored draw, repeats too, adds one "
        "count to each energy-density bin up to the centre of its densest stable star."
    )
    yield Entry(
        "fig5", "paper", caption, partial(sheets.heat_maps, run, run.focus, False), solves=True
    )
    caption = "The same counts, with each energy-density column scaled to a maximum of 1."
    yield Entry(
        "fig6", "paper", caption, partial(sheets.heat_maps, run, run.focus, True), solves=True
    )
    if model == "crossover":
        caption = f"Where the sound speed peaks, against the crossover's centre, for {label}."
        yield Entry("fig7", "paper", caption, partial(sheets.peak_against_centre, run, run.focus))
    central = ["cs2_max", "cs2_c_1.4", "cs2_c_2.0", "eps_at_cs2_max", "eps_c_1.4", "eps_c_2.0"]
    caption = "Sound speed and energy density: at the sound speed's peak, and in stars' centres."
    yield posteriors("fig8", caption, central, 3)

    shown = {*run.parameters, *radii, *central}
    others = [name for name in quantity_names(run, run.focus) if name not in shown]
    for suffix, names in _parts(others, MOST_QUANTITIES):
        yield posteriors(f"quantities{suffix}", "The other stored quantities.", names, 4)


def _eos_figures(run: Run) -> Iterator[Entry]:
    def entry(name: str, caption: str, sheet: Callable[..., Sheet], *args: object) -> Entry:
        return Entry(name, "eos", caption, partial(sheet, run, *args), solves=True)

    levels = f"Median, 68% and 90% bands from up to {BAND_DRAWS:,} draws"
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
    if model.nuclear_matter(theta, [0.16]):
        caption = f"The hadronic model in beta equilibrium, with no quark share. {matter}"
        names_n = ("symmetry_energy", "proton_fraction")
        yield entry("nuclear_matter", caption, sheets.matter, run.focus, names_n)
    if landmarks := model.transition(theta):
        caption = (
            "The chance that a star of a given mass reaches the transition, over the draws that "
            "have such a star. Of twins, the denser counts."
        )
        yield entry("transition", caption, sheets.transition, list(landmarks))
    caption = (
        f"Sound speed and trace anomaly at a random point inside a star, for {run.label(run.focus)}"
        f": weighted by 4πr² dr in the least dense such star, from up to {VOLUME_DRAWS:,} draws."
    )
    yield entry("volume_maps", caption, sheets.volume_maps, run.focus, (1.4, 2.0))


def _parameter_figures(run: Run) -> Iterator[Entry]:
    free = list(run.free_parameters)
    stages = "prior, filtered prior" if run.can_solve else "prior"
    caption = f"Each free parameter's {stages} and posteriors."
    make = partial(sheets.distributions, run, prior_filters_data, free, 4)
    yield Entry("prior_filters_data", "stages", caption, make)
    stars = ["R_1.4", "R_2.0", "Lambda_1.4", "Lambda_2.0", "M_TOV", "cs2_max"]
    make = partial(sheets.corner, run, stars, run.scenarios)
    yield Entry("star_corner", "corner", "68% and 95% regions of the stars' properties.", make)
    for scenario in run.scenarios:
        label = run.label(scenario)
        for suffix, names in _parts(free, MOST_PARAMETERS):
            caption = f"68% and 95% regions of the parameters, for {label}."
            make = partial(sheets.corner, run, names, [scenario])
            yield Entry(f"corner{suffix}_{scenario}", "corner", caption, make)
            caption = (
                f"{label}. Left: traces of up to 16 chains. Right: each chain's ranks among all "
                "draws, white at its fair share, dark red at twice that and dark blue at none."
            )
            make = partial(sheets.mixing, run, scenario, names)
            yield Entry(f"chains{suffix}_{scenario}", "chains", caption, make)


def _parts(names: list[str], most: int) -> Iterator[tuple[str, list[str]]]:
    """Near-equal parts of at most `most` names, each with a suffix for its file: "", "2", ..."""
    count = ceil_div(len(names), most)
    for i in range(count):
        part = names[len(names) * i // count : len(names) * (i + 1) // count]
        yield (str(i + 1) if i else ""), part
