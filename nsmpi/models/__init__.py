"""EOS models. A new one is one file in this package."""

import inspect
from collections.abc import Mapping
from typing import Any

from nsmpi.inputs.settings import require_known
from nsmpi.models.base import Answer, Model
from nsmpi.models.plug_in import MODELS, PlugInModel, PlugInModelSettings
from nsmpi.models.python import MatterModel, PythonModel
from nsmpi.models.tabulated import TableModel

__all__ = ["MODELS", "Answer", "MatterModel", "Model", "PythonModel", "TableModel", "build_model"]


def build_model(name: str, options: Mapping[str, Any] | None = None) -> Model:
    """A model with its own options.

    Parameters
    ----------
    name
        That of a built-in or installed model, or "file.py:Class".
    options
        The other keys of [model] in a study file. Paths start from the current folder.
    """
    if name not in MODELS:
        return PlugInModel(PlugInModelSettings.parse({**(options or {}), "name": name}).load())
    kind = MODELS[name]
    for option in options or {}:
        require_known(f"option of {name}:", option, inspect.signature(kind).parameters)
    return kind(**(options or {}))
