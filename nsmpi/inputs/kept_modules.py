"""A Python file with the modules that it imports from beside it: read once, run from memory.

They are imported into a package of their own, so two studies may each have a `helper.py`.
"""

import ast
import builtins
import hashlib
import json
import sys
from collections.abc import Iterator, Sequence
from functools import cache
from importlib import import_module
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec
from importlib.util import find_spec
from pathlib import Path, PurePosixPath
from types import ModuleType
from typing import Any

from nsmpi.inputs.files import read_bytes
from nsmpi.inputs.settings import require

MAX_SOURCE_BYTES = 2**22
MAX_MODULES = 1000
PRIVATE_PREFIX = "nsmpi_user_"
NEVER_KEPT = sys.stdlib_module_names | {"nsmpi", "nsmpi_analysis"}

# The source of each module, by its path from the main file's folder.
Modules = dict[str, str]


def read_python(path: Path) -> str:
    """The text of a Python file."""
    return read_bytes(path, MAX_SOURCE_BYTES).decode("utf-8-sig", errors="replace")


def modules_beside(path: Path, source: str) -> Modules:
    """The modules of a file's folder that its `import` statements reach, directly or not."""
    folder, found = path.parent, Modules()
    # In a file named emcee.py, `import emcee` can only mean the installed one.
    waiting = [name for name in _imported(source, ()) if name[:1] != (path.stem,)]
    while waiting:
        for file in _files(folder, waiting.pop()):
            place = file.relative_to(folder)
            if place.as_posix() not in found:
                require(len(found) < MAX_MODULES, f"{path} imports over {MAX_MODULES:,} modules")
                found[place.as_posix()] = text = read_python(file)
                waiting += _imported(text, place.parent.parts)
    return dict(sorted(found.items()))


def _imported(source: str, package: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    """Each name that may be a module, as its parts."""
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):
        return  # It is reported, with its line, if the module is run.
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (tuple(alias.name.split(".")) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            start = package[: len(package) + 1 - node.level] if node.level else ()
            module = node.module.split(".") if node.module else []
            yield from ((*start, *module, alias.name) for alias in node.names)


def _files(folder: Path, name: tuple[str, ...]) -> Iterator[Path]:
    """The files in a folder that importing a name runs."""
    if name[0] in NEVER_KEPT or _left_to_python(folder / name[0]):
        return
    for part in name:
        if part == "*":
            yield from (*folder.glob("*.py"), *folder.glob("*/__init__.py"))
        elif (folder / part / "__init__.py").is_file():
            yield folder / part / "__init__.py"
        elif (folder / f"{part}.py").is_file():
            yield folder / f"{part}.py"
            return
        folder /= part


def _left_to_python(package: Path) -> bool:
    """Whether a folder holds compiled code, or only shares its name with an installed package."""
    if not package.is_dir() or package.with_suffix(".py").is_file():
        return False
    if (package / "__init__.py").is_file():
        return any(next(package.rglob(f"*{suffix}"), None) for suffix in EXTENSION_SUFFIXES)
    installed = find_spec(package.name)
    return installed is not None and installed.origin is not None


@cache
def import_kept(source: str, path: str, modules: str) -> ModuleType:
    """Run a file's source, once in each process. `modules` is its `Modules`, as JSON."""
    digest = hashlib.sha256(json.dumps([source, path, modules]).encode()).hexdigest()
    importer = _Importer(PRIVATE_PREFIX + digest[:16], Path(path), source, json.loads(modules))
    sys.meta_path.insert(0, importer)
    return import_module(importer.main)


class _Importer:
    """The finder and loader of one private package."""

    def __init__(self, package: str, path: Path, source: str, modules: Modules) -> None:
        self.package = package
        self.beside = {PurePosixPath(place).parts[0].removesuffix(".py") for place in modules}
        self.main = f"{package}.{path.stem if path.name in modules else '_main_file'}"
        self.sources = {self.main: (path, source)}
        self.packages = {package}
        for place, text in modules.items():
            parts = [package, *PurePosixPath(place).with_suffix("").parts]
            self.packages |= {".".join(parts[:end]) for end in range(1, len(parts))}
            name = ".".join(parts).removesuffix(".__init__")
            self.sources.setdefault(name, (path.parent / place, text))
        self.builtins = vars(builtins) | {"__import__": self._import}

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if name not in self.sources and name not in self.packages:
            return None
        return ModuleSpec(name, self, is_package=name in self.packages)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        if module.__name__ in self.sources:
            path, source = self.sources[module.__name__]
            vars(module).update(__file__=str(path), __builtins__=self.builtins)
            exec(compile(source, path, "exec"), vars(module))

    def _import(
        self,
        name: str,
        globals: Any = None,
        locals: Any = None,
        fromlist: Sequence[str] = (),
        level: int = 0,
    ) -> ModuleType:
        top = name.partition(".")[0]
        if level or top not in self.beside:
            return builtins.__import__(name, globals, locals, fromlist, level)
        module = builtins.__import__(f"{self.package}.{name}", globals, locals, fromlist)
        return module if fromlist else sys.modules[f"{self.package}.{top}"]
