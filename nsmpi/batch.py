"""The public name of `Batch`, which users' likelihoods import."""

from nsmpi.stars.batch import Background, Batch, Curves, Matter, Profile, SolvedStars

__all__ = ["Background", "Batch", "Curves", "Matter", "Profile", "SolvedStars"]
