"""The one way to a user's code, which is carried as arrays and run only when it is needed.

`read_source` and `keep_code` make the arrays, from a file or from a callable or class. They are
what a run file keeps and what is sent to each rank. `UserCode` runs them, unless
`nsmpi.inputs.trust` has barred them.
"""

import json
import pickle
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from nsmpi.errors import InputError
from nsmpi.inputs.kept_modules import import_kept, modules_beside, read_python
from nsmpi.inputs.settings import Arrays, array_text, require, require_known, text_array

# The key, in a part's data, that bars its code. Being data, it follows the part into a pickle.
# Its text says why the code cannot run here, and is empty if the code only lacks trust.
BARRED = "barred"
REMEDY = "read it with `nsmpi-analysis code FILE.h5`, then allow it with --trust (trust=True)"
# The one key of the table that stands for a NumPy array among a function's options.
ARRAY = "numpy.array"
_NSMPI = str(Path(__file__).parents[1]) + "/"
_WITH = contextmanager.__code__.co_filename


class _Explained(InputError):
    """It names its place already, where one piece of a user's code has called another."""


@dataclass(frozen=True)
class UserCode:
    """A function or class of the user's. It pickles, so no rank reads the user's files.

    Attributes
    ----------
    name
        Of the function or class.
    source, path, modules
        The text and `__file__` of its file, and the modules beside it as JSON.
    pickled, files
        Or else the object itself, and the files in which it was written.
    barred
        None if it may run.
    """

    name: str
    source: str = field(repr=False)
    path: str
    modules: str = field(default="{}", repr=False)
    pickled: bytes | None = field(default=None, repr=False)
    files: tuple[str, ...] = ()
    barred: str | None = None
    options: dict[str, Any] = field(default_factory=dict, hash=False)

    @classmethod
    def from_data(cls, data: Arrays, name: str, options: dict[str, Any] | None = None) -> Self:
        """From the arrays that keep it."""
        keys = ("source", "path", "modules", "barred")
        given: dict[str, Any] = {key: array_text(data[key]) for key in keys if key in data}
        if "pickle" in data:
            files = tuple(json.loads(array_text(data["files"])))
            given |= {"pickled": data["pickle"].tobytes(), "files": files}
        return cls(name, **given, options=options or {})

    @property
    def origin(self) -> str:
        """Its name and file, for messages."""
        return f"{self.name} in {self.path}" if self.path else self.name

    def require_allowed(self) -> None:
        """Raise InputError if it is barred."""
        if self.barred is not None:
            raise refusal(f"{self.name!r:.80}", self.barred)

    def compiled(self) -> Callable[..., Any]:
        """The function or class itself. The first call in a process runs its file."""
        self.require_allowed()
        return self._found

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "_found"}

    @cached_property
    def _found(self) -> Callable[..., Any]:
        with self.guarded():
            if self.pickled is not None:
                return pickle.loads(self.pickled)  # type: ignore[no-any-return]
            module = import_kept(self.source, self.path, self.modules)
        found: Callable[..., Any] | None = getattr(module, self.name, None)
        if not callable(found):
            known = [name for name, value in vars(module).items() if callable(value)]
            require_known("class" if self.name[:1].isupper() else "function", self.name, known)
        assert found is not None
        return found

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """Turns any exception into an InputError of one line, with the user's file and line."""
        try:
            yield
        except _Explained:
            raise
        except (Exception, SystemExit) as error:
            raise self.failure(error) from None

    def failure(self, error: BaseException) -> InputError:
        """The one line for an exception that came from this code."""
        frames = traceback.walk_tb(error.__traceback__)
        lines = [(frame.f_code.co_filename, line) for frame, line in frames]
        own = {self.path, *self.files}
        own |= {str(Path(self.path).parent / place) for place in json.loads(self.modules)}
        if not self.path:  # What is installed is known only by the file that was entered first.
            own |= set([x for x, _ in lines if not x.startswith(_NSMPI) and x != _WITH][:1])
        places = [f"{file}, line {line}" for file, line in lines if file in own]
        if isinstance(error, SyntaxError) and error.filename in own:
            places.append(f"{error.filename}, line {error.lineno}")
        if isinstance(error, InputError) and not places:
            return error
        cause = " ".join(f"{type(error).__name__}: {error}".split())
        return _Explained(f"{places[-1] if places else self.path or self.name}: {cause}")


class UserFunction(UserCode):
    """Calls the function with its options as keywords."""

    @cached_property
    def keywords(self) -> dict[str, Any]:
        """The options, in which an array of the user's is an array again."""
        return json.loads(json.dumps(self.options), object_hook=_array)  # type: ignore[no-any-return]

    def __call__(self, argument: Any) -> Any:
        function = self.compiled()
        with self.guarded():
            return function(argument, **self.keywords)


def read_source(path: Path, name: str) -> Arrays:
    """What a run file keeps of a Python file, which is run once to see that it has `name`."""
    source, path = read_python(path), path.resolve()
    data = {"source": text_array(source), "path": text_array(str(path))}
    if modules := modules_beside(path, source):
        data["modules"] = text_array(json.dumps(modules))
    UserCode.from_data(data, name).compiled()
    return data


def keep_code(code: object) -> Arrays:
    """What a run file keeps of a callable or class, as it is now."""
    from nsmpi.inputs.kept_objects import keep_object

    return keep_object(code)


def name_of(code: object) -> str:
    """The name that stands for a callable or class in a study's tables."""
    while isinstance(code, partial):
        code = code.func
    return getattr(code, "__name__", type(code).__name__)


def require_restorable(data: Arrays) -> None:
    """Raise InputError if a trusted pickle cannot be loaded here."""
    made_by, here = array_text(data["python"]), sys.implementation.cache_tag
    # Another version's bytecode may crash the interpreter, so it is never tried.
    require(made_by == here, f"it was pickled by {made_by!r:.40}, and this is {here!r}")
    UserCode.from_data(data, "its pickle").compiled()


def refusal(what: str, obstacle: str = "") -> InputError:
    """The error for work that needs the barred code `what`."""
    return _Explained(f"the run file holds Python ({what}) {why_not(obstacle)}")


def why_not(obstacle: str) -> str:
    """The clause that says why barred code does not run."""
    if obstacle:
        return f"that cannot be restored here: {obstacle}"
    return f"that you have not run from a study file; {REMEDY}"


def _array(table: dict[str, Any]) -> Any:
    return np.array(table[ARRAY]) if table.keys() == {ARRAY} else table
