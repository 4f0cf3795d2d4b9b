"""nsmpi-analysis compare: several runs side by side, with Bayes factors."""

import argparse
import json
from contextlib import ExitStack
from pathlib import Path

from nsmpi.files import writing


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", type=Path, nargs="+", metavar="FILE.h5", help="finished or partial runs")
    add("--scenario", action="append", metavar="NAME", help="only this one (repeatable)")
    add(
        "--quantity",
        action="append",
        metavar="NAME",
        help="a parameter or quantity to show (repeatable; default: radii, M_TOV, Lambda, cs2_max)",
    )
    add("--json", action="store_true", help="print the numbers as JSON")
    add("-o", "--output", type=Path, metavar="DIR", help="write compare.json, .png and .pdf here")


def run(args: argparse.Namespace) -> int:
    from nsmpi_analysis.compare import compare
    from nsmpi_analysis.figures.style import PAGE, journal_style, new_figure, save
    from nsmpi_analysis.reductions.summary import as_json
    from nsmpi_analysis.run import Run

    with ExitStack() as opened:
        runs = [opened.enter_context(Run(path)) for path in args.files]
        if args.output:
            with writing(args.output):
                args.output.mkdir(parents=True, exist_ok=True)
        comparison = compare(runs, args.scenario, args.quantity)
    numbers = json.dumps(as_json(comparison), indent=1)
    print(numbers if args.json else comparison)
    if args.output:
        with writing(args.output), journal_style():
            (args.output / "compare.json").write_text(numbers + "\n")
            names = comparison.quantities
            width = max(PAGE, 1.5 + 1.1 * len(names))
            figure = new_figure(width, 0.8 + 0.25 * len(comparison.entries))
            axes = figure.subplots(1, len(names), sharey=True, squeeze=False)[0]
            for ax, name in zip(axes, names, strict=True):
                comparison.plot(ax, name)
            save(figure, args.output / "compare")
    return 0
