"""Quantities that follow from a solved star or EOS. A new one is one file in this package."""

from nsmpi.registry import Registry
from nsmpi.stars.observables.base import Observable
from nsmpi.stars.observables.function import FunctionOfBatch

__all__ = ["OBSERVABLES", "FunctionOfBatch", "Observable"]

OBSERVABLES = Registry("observable", Observable, __name__)
