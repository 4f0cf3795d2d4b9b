"""A function in a user's Python file, carried as source text and run only when it is called."""

import sys
import traceback
import types
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from nsmpi.errors import InputError
from nsmpi.inputs.files import read_bytes
from nsmpi.inputs.settings import Arrays, array_text, require_known, text_array
from nsmpi.inputs.trust import BARRED, refusal

MAX_SOURCE_BYTES = 2**22


@dataclass(frozen=True)
class UserFunction:
    """Picklable, so every rank compiles its own copy without reading the file."""

    source: str = field(repr=False)
    path: str
    name: str
    options: dict[str, Any] = field(default_factory=dict, hash=False)
    barred: bool = False  # from a run file, and not trusted

    @classmethod
    def from_data(cls, data: Arrays, name: str, options: dict[str, Any]) -> "UserFunction":
        source, path = array_text(data["source"]), array_text(data["path"])
        return cls(source, path, name, options, BARRED in data)

    def compiled(self) -> Callable[..., Any]:
        if self.barred:
            raise refusal(f"function {self.name!r:.80}")
        try:
            module = _run_source(self.source, self.path)
        except (Exception, SystemExit) as error:
            raise self._failure(error) from None
        function: Callable[..., Any] | None = getattr(module, self.name, None)
        if not callable(function):
            functions = [name for name, value in vars(module).items() if callable(value)]
            require_known("function", self.name, functions)
        assert function is not None
        return function

    def __call__(self, argument: Any) -> Any:
        function = self.compiled()
        try:
            return function(argument, **self.options)
        except (Exception, SystemExit) as error:
            raise self._failure(error) from None

    def _failure(self, error: BaseException) -> InputError:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {frame.lineno}" for frame in frames if frame.filename == self.path]
        cause = " ".join(f"{type(error).__name__}: {error}".split())
        return InputError(f"{self.path}{lines[-1] if lines else ''}: {cause}")


def read_source(path: Path, function: str) -> Arrays:
    """What a run file keeps of a Python file, which is run once to see that it has `function`."""
    source = read_bytes(path, MAX_SOURCE_BYTES).decode("utf-8-sig", errors="replace")
    data = {"source": text_array(source), "path": text_array(str(path.resolve()))}
    UserFunction.from_data(data, function, {}).compiled()
    return data


@cache
def _run_source(source: str, path: str) -> types.ModuleType:
    module = types.ModuleType(f"nsmpi_user_{abs(hash((source, path))):x}")
    module.__file__ = path
    sys.modules[module.__name__] = module  # dataclasses look their module up there
    exec(compile(source, path, "exec"), vars(module))
    return module
