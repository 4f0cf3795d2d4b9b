"""The public name of `Batch`, which users' likelihoods import."""

from nsmpi.stars.batch import Batch, Curves, Matter, Profile

__all__ = ["Batch", "Curves", "Matter", "Profile"]
