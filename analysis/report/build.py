"""Writes the report, with the work farmed out: first the numbers, then the figures."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from operator import call
from pathlib import Path
from typing import Any

from nsmpi.outputs.folder import OutputFolder
from nsmpi.outputs.unlisted_results import has_ends, own_figure, own_json, unchanged_since
from nsmpi.parallel.farm import TaskPool
from nsmpi_analysis.figures.style import journal_style, rendered
from nsmpi_analysis.reductions import bands, heat_maps
from nsmpi_analysis.reductions.extrapolation import extrapolation
from nsmpi_analysis.reductions.marginal import marginal
from nsmpi_analysis.reductions.prior import filtered_prior
from nsmpi_analysis.report.catalogue import VOLUME_MASSES, catalogue, draw
from nsmpi_analysis.report.page import render_page
from nsmpi_analysis.report.summary import as_json, summary, with_likelihoods
from nsmpi_analysis.run import Run

PAGE, SUMMARY = "index.html", "summary.json"
FIGURE_FILES = ("{}.png", "{}.pdf", "numbers/{}.json")


def write_report(run: Run, folder: Path, pool: TaskPool) -> Path:
    """Write the report in place of any earlier one, and return the path of index.html."""
    entries = catalogue(run)
    names = [PAGE, SUMMARY, *(file.format(name) for name in entries for file in FIGURE_FILES)]
    with OutputFolder(folder, "report", names, [run.path], _unlisted_report).replacing() as drafts:
        _reduce(run, pool)
        (drafts / "numbers").mkdir()

        # Only this process writes, so that no worker adds a file while a failure is cleared up.
        def receive(index: int, result: dict[Any, Any]) -> None:
            if index == 0:
                run.results.update(result)
            else:
                for name, content in result.items():
                    (drafts / name).write_bytes(content)

        tasks: list[Callable[[], Any]] = [partial(_results_of, summary, run)]
        pool.stream(call, tasks + [partial(_figure_files, run, x) for x in entries], receive)
        numbers = summary(run) | {"figures": list(entries)}
        (drafts / SUMMARY).write_text(json.dumps(numbers, indent=1) + "\n")
        (drafts / PAGE).write_text(render_page(run, entries, drafts), encoding="utf-8")
    return folder / PAGE


def _reduce(run: Run, pool: TaskPool) -> None:
    """Fill run.results with what is costly, or wanted by several figures."""
    for scenario in run.scenarios:  # Only this process holds the added columns.
        added = [x for x in run.listed(scenario) if x not in run.columns(scenario)]
        run.compute(scenario, added, pool)
        for name in added:
            marginal(run, scenario, name)
    results: dict[Any, Any] = {}
    tasks: list[Callable[[], Any]] = [partial(_results_of, filtered_prior, run)]
    tasks += [partial(_results_of, with_likelihoods, run, x) for x in run.scenarios]
    if run.can_solve:
        tasks += [partial(_results_of, _from_band_draws, run, x) for x in run.scenarios]
    if run.can_solve and not run.is_slow:
        results["heat_maps", run.focus] = heat_maps.empty_maps(run, run.focus)
        slabs = run.slabs(run.focus, heat_maps.PIECE)
        tasks += [partial(heat_maps.piece, run, run.focus, draws) for draws in slabs]
    for scenario in run.scenarios:
        tasks += [partial(_results_of, marginal, run, scenario, x) for x in run.columns(scenario)]

    def receive(_: int, result: Any) -> None:
        if isinstance(result, heat_maps.HeatMaps):
            # Whole numbers, so the order of arrival does not matter.
            results["heat_maps", run.focus] += result
        else:
            results.update(result)

    pool.stream(call, tasks, receive)
    run.results.update(results)


def _from_band_draws(run: Run, scenario: str) -> None:
    """All that comes from one subsample: in one task, so that its draws are solved only once."""
    with run.keeping_solved():
        for function in (bands.matter_bands, bands.star_bands, extrapolation):
            function(run, scenario)
        bands.transition_chance(run, scenario)
        if names := bands.own_columns(run):
            bands.column_bands(run, scenario, names)
        if scenario == run.focus:
            for mass in VOLUME_MASSES:
                heat_maps.volume_maps(run, scenario, mass)
            if run.is_slow:
                heat_maps.heat_maps(run, scenario)


def _results_of(function: Callable[..., Any], run: Run, *args: Any) -> dict[Any, Any]:
    """What the call adds to run.results."""
    known = set(run.results)
    function(run, *args)
    return {key: result for key, result in run.results.items() if key not in known}


def _figure_files(run: Run, name: str) -> dict[str, bytes]:
    figure, numbers = draw(run, name)
    with journal_style():
        contents = *rendered(figure), json.dumps(as_json(numbers)).encode()
    return {file.format(name): x for file, x in zip(FIGURE_FILES, contents, strict=True)}


def _unlisted_report(folder: Path) -> Iterator[Path]:
    numbers = own_json(folder / SUMMARY)
    if not {"figures", "scenarios", "run"} <= set(numbers or ()):
        return
    files = [folder / SUMMARY]
    if has_ends(folder / PAGE, b"<!DOCTYPE html>", b"</html>"):
        files += [folder / PAGE] * (b": nsmpi report</title>" in (folder / PAGE).read_bytes())
    for name in numbers["figures"]:
        files += own_figure(folder / name)
        if own_json(drawn := folder / "numbers" / f"{name}.json", indent=None) is not None:
            files.append(drawn)
    yield from unchanged_since(folder / SUMMARY, files)
