"""A function, class or object of a notebook or script, as a pickle that another process can load.

What is installed is pickled by name. All the rest is pickled by value, with the globals it uses.
"""

import functools
import hashlib
import inspect
import io
import json
import marshal
import pickle
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import numpy as np

from nsmpi.errors import InputError
from nsmpi.inputs.kept_modules import NEVER_KEPT, PRIVATE_PREFIX
from nsmpi.inputs.settings import Arrays, require, text_array

MAX_PICKLE_BYTES = 2**30
_CACHED_FUNCTION = type(functools.cache(len))
_CODE = ("co_code", "co_consts", "co_names", "co_varnames", "co_freevars", "co_exceptiontable")


def keep_object(code: object) -> Arrays:
    """What a run file keeps of a callable or class; InputError if it cannot be pickled."""
    stream, steady = io.BytesIO(), io.BytesIO()
    pickler = _Pickler(stream)
    try:
        with _own_modules_by_value():
            pickler.dump(code)
            require(stream.tell() <= MAX_PICKLE_BYTES, "with what it uses, it is over 1 GiB")
            _SteadyPickler(steady).dump(code)
        _AnotherProcess(io.BytesIO(stream.getvalue())).load()
    except Exception as error:
        raise InputError(
            f"it cannot be sent to other processes ({' '.join(str(error).split())}); open files "
            "and the like inside the function, or put it in a file and give `file` and `function`"
        ) from None
    return {
        "pickle": np.frombuffer(stream.getvalue(), np.uint8),
        "python": text_array(sys.implementation.cache_tag),
        "source": text_array("\n".join(pickler.sources)),
        "files": text_array(json.dumps(sorted(pickler.files))),
        "path": text_array(""),
        "sha256": text_array(hashlib.sha256(steady.getvalue()).hexdigest()),
    }


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Also gathers the source, and the file names, of the functions that it pickles by value."""

    def __init__(self, stream: io.BytesIO) -> None:
        super().__init__(stream)
        self.sources: dict[str, None] = {}
        self.files: set[str] = set()

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):  # cloudpickle leaves out the file, which messages name.
            return marshal.loads, (marshal.dumps(value),)
        if isinstance(value, _CACHED_FUNCTION) and self._by_value(value.__wrapped__):
            return _cached, (value.__wrapped__, value.cache_parameters())
        reduced = super().reducer_override(value)
        if reduced is NotImplemented:
            return reduced
        if isinstance(value, FunctionType):
            self.files.add(value.__code__.co_filename)
            with suppress(OSError):
                self.sources[inspect.getsource(value.__code__)] = None
        elif reduced[0].__name__.startswith("_make_skeleton"):
            # With its tracking id, loading a class would overwrite the methods of the user's own.
            make, (*arguments, _, extra), *rest = reduced
            return make, (*arguments, None, extra), *rest
        return reduced

    def _by_value(self, value: object) -> bool:
        return super().reducer_override(value) is not NotImplemented


class _SteadyPickler(_Pickler):
    """Writes the same bytes for the same code and data in any process. They are never loaded.

    It leaves out file names, line numbers, the order of sets, and which strings are one object.
    """

    def persistent_id(self, value: Any) -> Any:
        if type(value) is str:
            return value.encode(errors="surrogatepass")
        if type(value) in (set, frozenset):
            return sorted(value, key=repr)
        # Each frozen SciPy distribution holds NumPy's global generator.
        return 0 if value is np.random.mtrand._rand else None

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):
            return tuple, tuple(getattr(value, key) for key in _CODE)
        if isinstance(value, ModuleType) and _is_own(value.__name__.partition(".")[0]):
            return tuple, (), {k: v for k, v in vars(value).items() if not k.startswith("__")}
        if isinstance(value, FunctionType) and self._by_value(value):
            attributes, slots = super().reducer_override(value)[2]
            used = ("__globals__", "__closure__", "__defaults__", "__kwdefaults__")
            return tuple, (value.__code__,), [attributes, *(slots[key] for key in used)]
        if isinstance(value, type) and self._by_value(value):
            members = vars(value).items()
            kept = {k: v for k, v in members if not k.startswith(("__", "_abc")) or callable(v)}
            return tuple, (value.__name__,), [value.__bases__, dict(sorted(kept.items()))]
        return super().reducer_override(value)


class _AnotherProcess(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        require(module != "__main__", f"{name} can be pickled only by its name")
        return super().find_class(module, name)


def _cached(function: FunctionType, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


@contextmanager
def _own_modules_by_value() -> Iterator[None]:
    """For as long as it lasts, cloudpickle treats the user's own modules like the notebook."""
    names = {name for name in list(sys.modules) if "." not in name and _is_own(name)}
    modules = [sys.modules[name] for name in names - cloudpickle.list_registry_pickle_by_value()]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def _is_own(name: str) -> bool:
    """Whether a loaded top-level module is plain Python that no installer has put in place."""
    spec = getattr(sys.modules.get(name), "__spec__", None)
    if name in NEVER_KEPT or spec is None or spec.name != name:
        return False
    if name.startswith(PRIVATE_PREFIX):
        return True
    place = next(iter(spec.submodule_search_locations or [spec.origin]), None)
    if not place or not Path(place).exists() or _holds_installations(Path(place).parent):
        return False
    within = (x for key, x in list(sys.modules.items()) if key.partition(".")[0] == name)
    return not any(str(vars(x).get("__file__")).endswith(tuple(EXTENSION_SUFFIXES)) for x in within)


@functools.cache
def _holds_installations(folder: Path) -> bool:
    return folder == Path(inspect.__file__).parent or any(folder.glob("*.*-info"))
