"""Which files an export makes, and putting them in place once all are written."""

import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from os import PathLike
from pathlib import Path

from nsmpi.files import writing
from nsmpi.quantities import canonical
from nsmpi.settings import require, require_known
from nsmpi_analysis.export import chains, eos, latex
from nsmpi_analysis.run import Run

# The file or folder of each format, and the options that it heeds.
FORMATS = {
    "arviz": ("{}.nc", ("quantities", "thin")),
    "getdist": ("{}_getdist", ("quantities", "thin")),
    "csv": ("{}.csv", ("quantities", "thin")),
    "latex": ("table.tex", ("quantities", "interval")),
    "eos": ("{}_eos", ("draws",)),
}
# What an export's folder holds. Replacing it leaves the user's other files there alone.
_OURS = ("chain_*.txt", "chain.*", "eos_*", "curve_*.csv", "draws.csv")
Writer = Callable[[Path], list[str]]  # writes to a path, and returns its notes


def export(
    run: Run,
    formats: str | Sequence[str],
    folder: str | PathLike[str],
    *,
    scenarios: Sequence[str] | None = None,
    quantities: Sequence[str] | None = None,
    thin: int | None = None,
    interval: int | None = None,
    draws: int | Sequence[str] | None = None,
    overwrite: bool = False,
) -> dict[Path, list[str]]:
    """Write the run's complete draws into `folder`. Returns each path made, with notes on it.

    `interval` is 68 or 90 percent. `draws` chooses the EOSs: a number of them, evenly spaced, or
    a list of "best" and "CHAIN:DRAW".
    """
    folder, formats = Path(folder), [formats] if isinstance(formats, str) else formats
    scenarios = list(dict.fromkeys(scenarios or run.scenarios))
    for format in formats:
        require_known("format", format, FORMATS)
    given = {"quantities": quantities, "thin": thin, "interval": interval, "draws": draws}
    for option in (name for name, value in given.items() if value is not None):
        heeded = [format for format, (_, options) in FORMATS.items() if option in options]
        require({*heeded} & {*formats}, f"{option} has an effect only on {', '.join(heeded)}")
    require(thin is None or thin > 0, "--thin must be 1 or more")
    require(interval in (None, *latex.INTERVALS), "--interval must be 68 or 90")
    stored = {scenario: run.columns(scenario) for scenario in scenarios}
    chosen = list(dict.fromkeys(map(canonical, quantities or ())))
    for name in chosen:
        require_known("quantity", name, {x: 0 for columns in stored.values() for x in columns})

    writers: dict[str, Writer] = {}
    for format in formats:
        for scenario, columns in stored.items():
            write: Writer
            if format == "latex":
                write = partial(latex.write_table, run, scenarios, chosen, interval or 68)
            elif format == "eos":
                write = partial(eos.write_tables, run, scenario, eos.choose(run, scenario, draws))
            else:
                names = [name for name in chosen if name in columns] if chosen else columns
                require(names, f"scenario {scenario} has none of {', '.join(chosen)}")
                write = partial(
                    chains.WRITERS[format], chains.Draws(run, scenario, names, thin or 1)
                )
            writers[FORMATS[format][0].format(scenario)] = write
    return _write_all(run, writers, folder, overwrite)


def _write_all(
    run: Run, writers: dict[str, Writer], folder: Path, overwrite: bool
) -> dict[Path, list[str]]:
    for path in (folder / name for name in writers):
        require(path.resolve() != run.path.resolve(), f"{path} is the run itself")
        require(overwrite or not path.exists(), f"{path} exists: add --overwrite to replace it")
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".export-", dir=folder) as drafts:
            notes = {folder / name: write(Path(drafts, name)) for name, write in writers.items()}
            for name in writers:
                _replace(Path(drafts, name), folder / name)
    return notes


def _replace(draft: Path, path: Path) -> None:
    if not (draft.is_dir() and path.is_dir()):
        draft.replace(path)
        return
    # GetDist would read the chains of an earlier, larger export along with these.
    for stale in [x for pattern in _OURS for x in path.glob(pattern)]:
        stale.unlink()
    for file in list(draft.iterdir()):
        file.replace(path / file.name)
