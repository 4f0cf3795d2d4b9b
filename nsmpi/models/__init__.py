"""EOS models. A new one is a class here and a build function in cython_src."""

import inspect
from collections.abc import Mapping
from typing import Any

from nsmpi.inputs.settings import require_known
from nsmpi.models.agnostic import Polytrope, SoundSpeed, Spectral
from nsmpi.models.base import Model
from nsmpi.models.nuclear import Crossover, Hadronic, Maxwell
from nsmpi.models.tabulated import PythonModel, TableModel

__all__ = ["MODELS", "Model", "PythonModel", "TableModel", "build_model"]

MODELS: dict[str, type[Model]] = {
    model.name: model for model in (Crossover, Hadronic, Maxwell, Polytrope, SoundSpeed, Spectral)
}


def build_model(name: str, options: Mapping[str, Any] | None = None) -> Model:
    """A built-in model by name."""
    require_known("model", name, MODELS)
    for option in options or {}:
        require_known(f"option of {name}:", option, inspect.signature(MODELS[name]).parameters)
    return MODELS[name](**(options or {}))
