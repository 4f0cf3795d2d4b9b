"""The frame of a figure with one panel for each parameter."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nsmpi.arrays import ceil_div

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

STYLE: dict[Any, Any] = {
    "font.family": "STIXGeneral",
    "mathtext.fontset": "stix",
    "font.size": 9,
    "figure.labelsize": 10,
    "legend.frameon": False,
    "lines.linewidth": 1.1,
    "lines.markersize": 3,
    "pdf.fonttype": 42,
}


@contextmanager
def panels(stem: Path, count: int) -> Iterator[tuple["Figure", list["Axes"]]]:
    """Gives the axes to draw on, then writes `stem`.png and `stem`.pdf."""
    from matplotlib import style
    from matplotlib.figure import Figure

    rows = ceil_div(count, 5)
    columns = ceil_div(count, rows)
    with style.context(["default", "tableau-colorblind10", STYLE]):
        figure = Figure(figsize=(max(1.8 * columns, 6), 1.75 * rows + 0.7), layout="constrained")
        yield figure, [figure.add_subplot(rows, columns, index + 1) for index in range(count)]
        figure.savefig(f"{stem}.png", dpi=200)
        figure.savefig(f"{stem}.pdf", metadata={"CreationDate": None})
