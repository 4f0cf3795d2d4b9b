"""What `nsmpi_analysis.open` returns: a run, with its report at hand."""

from os import PathLike
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from nsmpi.parallel.farm import task_pool
from nsmpi_analysis.report.build import write_report
from nsmpi_analysis.report.catalogue import catalogue, draw
from nsmpi_analysis.report.summary import summary
from nsmpi_analysis.run import Run


class OpenedRun(Run):
    """A `Run` with the numbers and figures of its report."""

    def summary(self) -> dict[str, Any]:
        """What the report writes to summary.json."""
        return summary(self)

    def figure_names(self) -> list[str]:
        """The figures of this run's report: "fig1" ... "fig8" and the rest."""
        return list(catalogue(self))

    def figure(self, name: str) -> tuple[Figure, dict[str, Any]]:
        """A figure of the report, and the numbers behind it."""
        return draw(self, name)

    def report(self, folder: str | PathLike[str]) -> Path:
        """Write the whole report, in this process. Returns the path of index.html."""
        with task_pool(1) as pool:
            return write_report(self, Path(folder), pool)
