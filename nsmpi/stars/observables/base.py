"""The interface of every observable."""

from collections.abc import Mapping

from numpy.typing import ArrayLike

from nsmpi.declarations import PlugIn
from nsmpi.models import Model
from nsmpi.stars.batch import Batch, SolvedStars


class Observable(PlugIn):
    """Computes the quantities that it declares, and only when one of them is asked for.

    Each `StarQuantity` comes from `of_stars`, and each plain `Quantity` from `of_eos`. A value
    that does not exist is NaN. A run stores the quantities of the study's own observables, unless
    `stored` is false.
    """

    name: str
    stored: bool = True

    def of_stars(self, stars: SolvedStars) -> Mapping[str, ArrayLike]:
        """One value for each star, by the name of the quantity."""
        raise NotImplementedError

    def of_eos(self, batch: Batch) -> Mapping[str, ArrayLike]:
        """One value for each EOS, by the name of the quantity. All rows are accepted ones."""
        raise NotImplementedError

    def suits(self, model: Model) -> bool:
        """Whether the model has what it needs."""
        return True
