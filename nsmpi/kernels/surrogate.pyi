import numpy as np
from numpy.typing import NDArray

from nsmpi.arrays import Floats, Ints

def layer_shapes(dimension: int) -> list[tuple[int, int]]: ...
def predict(weights: NDArray[np.float32], inputs: NDArray[np.float32]) -> Floats: ...
def train(
    weights: NDArray[np.float32],
    inputs: NDArray[np.float32],
    squared_misfits: NDArray[np.float32],
    order: Ints,
) -> None: ...
