"""Cold, beta-equilibrated tables of CompOSE (Typel et al., arXiv:2203.03209)."""

from pathlib import Path

import numpy as np

from nsmpi.arrays import Floats
from nsmpi.errors import InputError
from nsmpi.files import read_bytes
from nsmpi.tables.rows import MAX_ROWS, Rows

FILES = ("eos.thermo", "eos.nb")
_MAX_BYTES = 400 * MAX_ROWS
# Cells of a row of eos.thermo, after which each table may add its own.
_I_T, _I_NB, _I_YQ, _PRESSURE_PER_BARYON, _SCALED_ENERGY = 0, 1, 2, 3, 9
_ONLY_COLD = "only a cold table in beta equilibrium, with density as its one variable, gives stars"


def read_compose(path: Path) -> Rows:
    """`path` is the folder, or one of its files."""
    folder = path if path.is_dir() else path.parent
    for name in FILES:
        if not (folder / name).is_file():
            raise InputError(
                f"{folder} has no {name}: a CompOSE folder holds {' and '.join(FILES)}"
            )
    _require_cold(folder)
    thermo = folder / "eos.thermo"
    lines = _lines(thermo)
    neutron_mass, _, leptons = _numbers(thermo, lines[:1], 3)[0]
    if leptons != 1:
        raise InputError(f"{thermo} is a table without leptons; {_ONLY_COLD}")
    body = lines[1:]
    cells = _numbers(thermo, body, _SCALED_ENERGY + 1)
    if np.ptp(cells[:, [_I_T, _I_YQ]], axis=0).any():
        raise InputError(f"{thermo} has several temperatures or charge fractions; {_ONLY_COLD}")

    first_index, densities = _grid(folder / "eos.nb")
    index = cells[:, _I_NB].astype(int) - first_index
    if not np.array_equal(np.sort(index), np.arange(len(densities))):
        raise InputError(
            f"the {len(index)} rows of {thermo} do not match the {len(densities)} densities of "
            "eos.nb: one of the files is cut short, or from another table"
        )
    n = densities[index]
    return Rows(
        name=str(folder),
        eps=n * neutron_mass * (1 + cells[:, _SCALED_ENERGY]),
        pressure=n * cells[:, _PRESSURE_PER_BARYON],
        n=n,
        place=lambda row: f"{thermo}, line {body[row][0]}",
        format="compose",
    )


def _require_cold(folder: Path) -> None:
    """Looks at the small eos.t first, since a general-purpose eos.thermo is huge."""
    path = folder / "eos.t"
    if path.is_file() and (hottest := _grid(path)[1].max(initial=0)) > 0.1:
        raise InputError(f"{path} has a temperature of {hottest:g} MeV; {_ONLY_COLD}")


def _grid(path: Path) -> tuple[int, Floats]:
    """A grid file: its first index, its last index, then the values."""
    values = _numbers(path, _lines(path), 1)[:, 0]
    if len(values) < 3 or len(values) - 2 != values[1] - values[0] + 1:
        raise InputError(
            f"{path} must hold a first and a last index, then one value for each index"
        )
    return int(values[0]), values[2:]


def _lines(path: Path) -> list[tuple[int, str]]:
    text = read_bytes(path, _MAX_BYTES).decode("utf-8-sig", errors="replace")
    numbered = enumerate(text.lower().replace("d", "e").splitlines(), 1)  # Fortran's 1.0D+00
    return [(number, line) for number, line in numbered if line.strip()[:1] not in ("", "#")]


def _numbers(path: Path, lines: list[tuple[int, str]], count: int) -> Floats:
    """The first `count` numbers of each line; rows differ in length, so this is no column file."""
    if not lines:
        raise InputError(f"{path} has no rows of numbers")
    values = np.empty((len(lines), count))
    for row, (number, line) in enumerate(lines):
        try:
            values[row] = np.array(line.split()[:count], dtype=float).reshape(count)
        except ValueError:
            values[row] = np.nan
        if not np.isfinite(values[row]).all():
            raise InputError(f"{path}, line {number}: CompOSE has {count} numbers or more here")
    return values
