"""An observable and a quantity for plug_ins.toml."""

import numpy as np

from nsmpi.arrays import Floats
from nsmpi.batch import Batch, SolvedStars
from nsmpi.declarations import StarQuantity
from nsmpi.stars.observables import Observable


class DenseCore(Observable):
    """The mass and radius of the part of a star that is denser than `eps`."""

    eps: float = 300.0  # MeV/fm^3

    declarations = (
        StarQuantity("M_dense", "Msun", r"M_{\mathrm{dense},#}"),
        StarQuantity("R_dense", "km", r"R_{\mathrm{dense},#}"),
    )

    def of_stars(self, stars: SolvedStars) -> dict[str, Floats]:
        inside = stars.background(128)  # each of its arrays is (star, point), from the centre out
        inner, outer = inside.eps[:, :-1], inside.eps[:, 1:]
        # The fraction of each shell that belongs to the core, with eps linear across the shell.
        fraction = np.clip((inner - self.eps) / np.maximum(inner - outer, 1e-12), 0, 1)
        return {
            "M_dense": (fraction * np.diff(inside.mass)).sum(axis=1),
            "R_dense": (fraction * np.diff(inside.radius)).sum(axis=1),
        }


def radius_change(batch: Batch, light: float, heavy: float) -> Floats:
    return batch[f"R_{heavy}"] - batch[f"R_{light}"]
