"""How quantities are spelt, and the solver's statuses."""

from nsmpi.kernels import compiled

STATUSES = compiled.STATUSES
"""The name of each code in `Batch.status`."""


def at_mass(name: str, mass: float) -> str:
    """R, 1.4 -> R_1.4."""
    return f"{name}_{float(mass)!r}"


def at_density(name: str, multiple: float) -> str:
    """P, 2 -> P_2n0, at twice the saturation density."""
    return f"{name}_{float(multiple)!r}".removesuffix(".0") + "n0"
