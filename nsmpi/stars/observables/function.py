"""A user's function of the batch, as a quantity."""

from collections.abc import Callable

from numpy.typing import ArrayLike

from nsmpi.declarations import Quantity
from nsmpi.stars.batch import Batch
from nsmpi.stars.observables.base import Observable


class FunctionOfBatch(Observable):
    """One quantity of each EOS, from a function.

    Parameters
    ----------
    quantity
        Its name, or a `Quantity` with a unit and a label too.
    function
        Takes a `Batch` of accepted EOSs, and returns one number for each.

    Examples
    --------
    >>> slope = FunctionOfBatch("dR", lambda batch: batch["R_2.0"] - batch["R_1.4"])
    """

    def __init__(self, quantity: str | Quantity, function: Callable[[Batch], ArrayLike]) -> None:
        self.declarations = (Quantity(quantity) if isinstance(quantity, str) else quantity,)
        self.name, self.function = self.declarations[0].name, function

    def of_eos(self, batch: Batch) -> dict[str, ArrayLike]:
        return {self.name: self.function(batch)}
