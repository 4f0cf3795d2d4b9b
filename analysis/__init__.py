"""Post-processing of nsmpi's run files: numbers, figures, the report and exports."""

from os import PathLike
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from nsmpi_analysis.run import Run


def open(path: str | PathLike[str], focus: str | None = None) -> "Run":
    """Open a finished, running or killed run. Only complete draws are seen."""
    from nsmpi_analysis.run import Run  # here, so that `nsmpi-analysis --help` starts at once

    return Run(path, focus)
