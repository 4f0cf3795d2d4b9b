"""index.html: one file, with its figures inside."""

from base64 import b64encode
from pathlib import Path

import jinja2

from nsmpi import convergence
from nsmpi.quantities import describe
from nsmpi_analysis.reductions import leave_one_out
from nsmpi_analysis.reductions.summary import summary
from nsmpi_analysis.report import digits
from nsmpi_analysis.report.catalogue import Entry
from nsmpi_analysis.report.terminal import headline_quantities, verdict_line
from nsmpi_analysis.run import Run


def render_page(run: Run, entries: dict[str, Entry], folder: Path) -> str:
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
        unit=lambda name: describe(name).unit,
        image=lambda name: b64encode((folder / f"{name}.png").read_bytes()).decode(),
        entries=entries.values(),
    )
    numbers = summary(run)
    return templates.get_template("index.html").render(
        numbers,
        file_name=run.path.name,
        study_text=run.study.to_toml(),
        verdict=verdict_line(run),
        headline=headline_quantities(run),
        focus=run.label(run.focus),
        limits=convergence,
        left_out=leave_one_out,
    )
