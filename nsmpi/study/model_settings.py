"""The table [model] of a study file."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from nsmpi.inputs.settings import Arrays, FileSettings, Table, as_table, parse_table, require
from nsmpi.inputs.user_code import UserFunction, read_source
from nsmpi.models import Model, PythonModel, build_model


@dataclass(frozen=True, kw_only=True, eq=False)
class ModelSettings(FileSettings):
    name: str = "crossover"
    file: str | None = None
    function: str | None = None
    options: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.name == "python":
            require(self.file and self.function, 'a "python" model needs file and function')
        else:
            require(not self.file and not self.function, 'file and function need name = "python"')

    @classmethod
    def from_table(cls, table: Table | str) -> "ModelSettings":
        """Keys other than name, file and function are the model's own options."""
        if not isinstance(table, dict):
            return parse_table(cls, {"name": table})
        own = {key: table[key] for key in ("name", "file", "function") if key in table}
        return parse_table(cls, own, options={k: v for k, v in table.items() if k not in own})

    def table(self) -> Table:
        table = as_table(self)
        options: Table = table.pop("options")
        return table | options

    def read(self, path: Path) -> Arrays:
        return read_source(path, self.function or "")

    def build(self, priors: Sequence[str]) -> Model:
        """A user's model takes its parameters from the names of the priors."""
        if self.function is None:
            return build_model(self.name, self.options)
        require(priors, 'a "python" model takes its parameters from [priors], which is empty')
        return PythonModel(UserFunction.from_data(self.data, self.function, self.options), priors)
