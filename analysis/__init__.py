"""Post-processing of nsmpi's run files: numbers, figures, the report and exports."""

from os import PathLike
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from nsmpi_analysis.run import Run


def open(path: str | PathLike[str], focus: str | None = None, *, trust: bool = False) -> "Run":
    """Open a finished, running or killed run. Only complete draws are seen.

    Parameters
    ----------
    path : path
        The run file.
    focus : str, optional
        The scenario of the figures that show only one.
    trust : bool
        Allow the Python that the file holds. Without it, only code that you have run from a
        study file is run, and results that need other code are left out.

    Returns
    -------
    Run
    """
    from nsmpi_analysis.run import Run  # here, so that `nsmpi-analysis --help` starts at once

    return Run(path, focus, trust=trust)
