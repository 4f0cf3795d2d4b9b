"""Metropolis-Hastings with independent walkers. The sampler sees only a log-density."""

from nsmpi.sampler.density import Density
from nsmpi.sampler.group import advance
from nsmpi.sampler.streams import STRIDE
from nsmpi.sampler.walker import STATE_VERSION, Walker

__all__ = ["STATE_VERSION", "STRIDE", "Density", "Walker", "advance"]
