"""EOS parameters on a command line: NAME=VALUE words, or a table with one EOS in each row."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from nsmpi.arrays import Floats
from nsmpi.errors import InputError
from nsmpi.inputs.columns import read_columns
from nsmpi.inputs.settings import located, require, require_known
from nsmpi.models import Model


def names_a_table(words: Sequence[str]) -> bool:
    return len(words) == 1 and ("=" not in words[0] or Path(words[0]).exists())


def read_parameters(words: Sequence[str], model: Model, fixed: Mapping[str, float]) -> Floats:
    """Rows of all the model's parameters. Those not given are taken from `fixed`."""
    if names_a_table(words):
        return _read_table(Path(words[0]), model, fixed)
    return _read_pairs(words, model, fixed)


def listed(text: str) -> list[str]:
    """The items of "a,b" or "a b"."""
    return text.replace(",", " ").split()


def pair(word: str) -> tuple[str, str]:
    name, equals, value = word.partition("=")
    require(equals, f"{word!r} is not NAME=VALUE; give one table, or a value for each parameter")
    return name.strip(), value


def number(name: str, text: str) -> float:
    try:
        return float(text.replace("\u2212", "-"))
    except ValueError:
        raise InputError(f"{name}: {text!r} is not a number") from None


def _require_all(model: Model, given: Iterable[str]) -> None:
    missing = [name for name in model.parameters if name not in given]
    require(
        not missing,
        f"no value for {', '.join(missing)}; "
        f"the {model.name} model takes {' '.join(model.parameters)}",
    )


def _read_pairs(words: Sequence[str], model: Model, fixed: Mapping[str, float]) -> Floats:
    names = model.parameters
    spelling = {name.casefold(): name for name in names} | {name: name for name in names}
    given: dict[str, float] = {}
    for typed, text in map(pair, words):
        name = spelling.get(typed) or spelling.get(typed.casefold(), typed)
        require_known("parameter", name, names)
        require(name not in given, f"{name} is given twice")
        given[name] = number(name, text.removesuffix(","))
    given = {**fixed, **given}
    _require_all(model, given)
    return model.check([given[name] for name in names])


def _read_table(path: Path, model: Model, fixed: Mapping[str, float]) -> Floats:
    names = model.parameters
    table = read_columns(path)
    require(table.names, f"{path} needs a header that names its columns: {' '.join(names)}")
    present = [name for name in names if table.find(name) is not None]
    with located(str(path)):
        _require_all(model, [*present, *fixed])
    values = table.read(present)
    given: dict[str, float | Floats] = {**fixed, **dict(zip(present, values.T, strict=True))}
    theta = np.column_stack([np.broadcast_to(given[name], len(values)) for name in names])
    with located(str(path)):
        return model.check(theta)
