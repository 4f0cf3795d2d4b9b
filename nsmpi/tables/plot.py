"""One figure of tabulated EOSs and their stars. Importing this loads Matplotlib."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from nsmpi.tables.stars import Stars

_MOST_NAMED = 30  # ten colours, three dashes


def draw_stars(tables: Sequence[Stars]) -> Figure:
    """P(eps) up to the heaviest star's centre, mass against radius, and Lambda against mass."""
    named = len(tables) <= _MOST_NAMED
    figure = Figure(figsize=(10, 3.6 + 0.06 * len(tables) * named), dpi=200, layout="constrained")
    eos, radii, tides = figure.subplots(1, 3)
    for i, stars in enumerate(tables):
        style: dict[str, Any] = {"color": f"C{i}", "linestyle": ("-", "--", ":")[i // 10 % 3]}
        top = stars["eps_c_TOV"]
        matter = stars.batch.matter(eps=np.geomspace(min(50, top / 10), top, 400))
        eos.loglog(matter.eps[0], matter.pressure[0], **style)
        curve = stars.curve()
        gaps = np.flatnonzero(np.diff(curve["branch"])) + 1  # an unstable stretch is not drawn
        mass, radius, tidal = (np.insert(curve[x], gaps, np.nan) for x in ("M", "R", "Lambda"))
        radii.plot(radius, mass, **style)
        tides.semilogy(mass, tidal, **style)
    eos.set(xlabel=r"$\varepsilon$ [MeV/fm$^3$]", ylabel="$P$ [MeV/fm$^3$]")
    radii.set(xlabel="$R$ [km]", ylabel=r"$M$ [$M_\odot$]")
    tides.set(xlabel=r"$M$ [$M_\odot$]", ylabel=r"$\Lambda$")
    if named:
        names = [" " + Path(stars.name).name[-40:].replace("$", r"\$") for stars in tables]
        figure.legend(eos.lines, names, loc="outside lower center", ncols=3, frameon=False)
    return figure
