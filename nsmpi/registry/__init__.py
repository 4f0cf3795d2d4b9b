"""Finds models, constraints and observables by name: built in, or from an installed package."""

import pkgutil
from collections.abc import Iterator, Mapping
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Generic, TypeVar

from nsmpi.errors import InputError
from nsmpi.inputs.settings import require, require_known

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

Kind = TypeVar("Kind")


class Registry(Mapping[str, type[Kind]], Generic[Kind]):
    """The classes of one kind. As a mapping it holds the built-in ones.

    Parameters
    ----------
    kind
        "model", "constraint" or "observable". Entry points are in the group "nsmpi.KINDs".
    base
        The class from which they all derive.
    package
        Each class in a module of this package that sets `key` itself is built in, unless it sets
        `registered = False`. So a new one is one new file.
    key
        The class attribute that holds its name.
    """

    def __init__(self, kind: str, base: type[Kind], package: str, key: str = "name") -> None:
        self.kind, self.base, self._package, self._key = kind, base, package, key

    @cached_property
    def _built_in(self) -> dict[str, type[Kind]]:
        package = import_module(self._package)
        modules = pkgutil.iter_modules(package.__path__, f"{self._package}.")
        return {
            vars(found)[self._key]: found
            for module in modules
            for found in vars(import_module(module.name)).values()
            if isinstance(found, type)
            and issubclass(found, self.base)
            and found.__module__ == module.name
            and self._key in vars(found)
            and getattr(found, "registered", True)
        }

    def find(self, name: object) -> type[Kind]:
        """The built-in class of a name, or else an installed one; InputError if there is none."""
        if isinstance(name, str) and name in self:
            return self[name]
        installed = self._installed()
        require_known(self.kind, name, [*self, *installed])
        point = installed[str(name)]
        try:
            found = point.load()
        except Exception as error:
            raise InputError(f"{point.value} cannot be loaded: {error!r}") from error
        return self.checked(found, point.value)

    def require_installed(self, name: str) -> None:
        """Raise InputError if no package has an entry point of this name. Nothing is imported."""
        require(name in self._installed(), f"no installed package has the {self.kind} {name!r:.80}")

    def _installed(self) -> dict[str, "EntryPoint"]:
        from importlib.metadata import entry_points

        return {x.name: x for x in entry_points(group=f"nsmpi.{self.kind}s")}

    def checked(self, found: object, origin: str) -> type[Kind]:
        """`found`, if it is a class of this kind."""
        fits = isinstance(found, type) and issubclass(found, self.base)
        require(fits, f"{origin} is not a subclass of {self.base.__name__}")
        return found  # type: ignore[return-value]

    def __getitem__(self, name: str) -> type[Kind]:
        return self._built_in[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._built_in)

    def __len__(self) -> int:
        return len(self._built_in)
