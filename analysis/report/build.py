"""Writes the report, with the work farmed out: first the numbers, then the figures."""

import json
import tempfile
from collections.abc import Callable
from functools import partial
from operator import call
from pathlib import Path
from typing import Any

from nsmpi.errors import InputError
from nsmpi.farm import TaskPool
from nsmpi_analysis.figures.style import journal_style, save
from nsmpi_analysis.reductions import bands, heat_maps
from nsmpi_analysis.reductions.marginal import marginal
from nsmpi_analysis.reductions.prior import filtered_prior
from nsmpi_analysis.reductions.summary import as_json, summary, with_likelihoods
from nsmpi_analysis.report.catalogue import catalogue, draw
from nsmpi_analysis.report.page import render_page
from nsmpi_analysis.run import Run


def write_report(run: Run, folder: Path, pool: TaskPool) -> Path:
    """Returns the path of index.html."""
    _prepare(folder)
    _reduce(run, pool)
    entries = catalogue(run)
    tasks: list[Callable[[], Any]] = [partial(_results_of, summary, run)]
    tasks += [partial(_write_figure, run, name, folder) for name in entries]
    run.results.update(pool.map(call, tasks)[0])
    _remove_stale_figures(folder, set(entries))
    numbers = summary(run) | {"figures": list(entries)}
    (folder / "summary.json").write_text(json.dumps(numbers, indent=1) + "\n")
    page = folder / "index.html"
    page.write_text(render_page(run, entries, folder), encoding="utf-8")
    return page


def _prepare(folder: Path) -> None:
    try:
        (folder / "numbers").mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"cannot write the report in {folder}: {error.strerror}") from error


def _reduce(run: Run, pool: TaskPool) -> None:
    """Fill run.results with what is costly, or wanted by several figures."""
    maps, results = heat_maps.empty_maps(run, run.focus), {}
    tasks: list[Callable[[], Any]] = [partial(_results_of, filtered_prior, run)]
    for function in (with_likelihoods, bands.matter_bands, bands.star_bands):
        tasks += [partial(_results_of, function, run, x) for x in run.scenarios]
    slabs = run.slabs(run.focus, heat_maps.PIECE)
    tasks += [partial(heat_maps.piece, run, run.focus, draws) for draws in slabs]
    for scenario in run.scenarios:
        tasks += [partial(_results_of, marginal, run, scenario, x) for x in run.columns(scenario)]

    def receive(_: int, result: Any) -> None:
        nonlocal maps
        if isinstance(result, heat_maps.HeatMaps):
            maps += result  # whole numbers, so the order of arrival does not matter
        else:
            results.update(result)

    pool.stream(call, tasks, receive)
    run.results.update(results | {("heat_maps", run.focus): maps})


def _results_of(function: Callable[..., Any], run: Run, *args: Any) -> dict[Any, Any]:
    """What the call adds to run.results."""
    known = set(run.results)
    function(run, *args)
    return {key: result for key, result in run.results.items() if key not in known}


def _write_figure(run: Run, name: str, folder: Path) -> None:
    figure, numbers = draw(run, name)
    with journal_style():
        save(figure, folder / name)
    (folder / "numbers" / f"{name}.json").write_text(json.dumps(as_json(numbers)))


def _remove_stale_figures(folder: Path, current: set[str]) -> None:
    """An earlier report's figure of something that this run lacks would pass for this run's."""
    try:
        earlier = set(json.loads((folder / "summary.json").read_bytes())["figures"])
    except (OSError, ValueError, KeyError, TypeError):
        return
    for pattern in ("*.png", "*.pdf", "numbers/*.json"):
        for path in folder.glob(pattern):
            if path.stem in earlier - current:
                path.unlink()
