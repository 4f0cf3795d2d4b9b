"""EOS models. A new one is one file in this package."""

import inspect
from collections.abc import Mapping
from typing import Any

from nsmpi.inputs.settings import require_known
from nsmpi.models.base import Answer, Model
from nsmpi.models.python import MatterModel, PythonModel
from nsmpi.models.tabulated import TableModel
from nsmpi.registry import Registry

__all__ = ["MODELS", "Answer", "MatterModel", "Model", "PythonModel", "TableModel", "build_model"]

MODELS = Registry("model", Model, __name__)


def build_model(name: str, options: Mapping[str, Any] | None = None) -> Model:
    """A model by its name, built in or installed, with its own options."""
    kind = MODELS.find(name)
    for option in options or {}:
        require_known(f"option of {name}:", option, inspect.signature(kind).parameters)
    return kind(**(options or {}))
