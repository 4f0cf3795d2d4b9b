"""index.html: one file, with its figures inside."""

from base64 import b64encode
from pathlib import Path
from typing import Any

import jinja2
from PIL import Image

from nsmpi import convergence
from nsmpi.declarations import Rejection
from nsmpi_analysis import digits
from nsmpi_analysis.figures.listing import ReportFigure
from nsmpi_analysis.paper.figures import has_papers_model
from nsmpi_analysis.reductions import leave_one_out
from nsmpi_analysis.reductions.extrapolation import EXTRAPOLATIONS
from nsmpi_analysis.reductions.sizes import pool_draws
from nsmpi_analysis.report.summary import summary
from nsmpi_analysis.report.terminal import headline_quantities, verdict_text
from nsmpi_analysis.run import Run


def render_page(run: Run, entries: dict[str, ReportFigure], folder: Path) -> str:
    """The figures must be in `folder` already."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("nsmpi_analysis.report", "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(
        rounded=digits.rounded,
        with_error=digits.with_error,
        interval=digits.interval,
        unit=lambda name: run.describe(name).unit,
        image=lambda name: _embedded(folder / f"{name}.png"),
        entries=entries.values(),
    )
    numbers, rejections = summary(run), run.study.solver.model.declared(Rejection)
    return templates.get_template("index.html").render(
        numbers,
        file_name=run.path.name,
        study_text=run.study.to_toml(),
        verdict=verdict_text(run)[0],
        headline=headline_quantities(run),
        focus=run.label(run.focus),
        papers_model=has_papers_model(run),
        # A reason with braces is about one EOS.
        reasons={name: x.reason for name, x in rejections.items() if "{" not in x.reason},
        pool_draws=pool_draws(run),
        is_slow=run.is_slow,
        limits=convergence,
        pool=leave_one_out,
        extrapolations=EXTRAPOLATIONS,
    )


def _embedded(path: Path) -> dict[str, Any]:
    """Attributes of an <img> that holds the PNG, at one and a half times its size in print."""
    with Image.open(path) as image:
        width, height = (round(144 * x / image.info["dpi"][0]) for x in image.size)
    source = "data:image/png;base64," + b64encode(path.read_bytes()).decode()
    return {"src": source, "width": width, "height": height}
