"""The CPU time of `nsmpi star FOLDER --study multimessenger -o scores.csv`, start-up included.

python benchmarks/table_batch.py [--tables 10000] [--rows 400]
"""

import argparse
import csv
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from nsmpi.eos.barotrope_table import builtin_crust
from nsmpi.eos.formats.units import ENERGY_DENSITY

HEADER = "baryon_density,pressurec2,energy_densityc2"  # as in public samples made by universality


def write_tables(folder: Path, count: int, rows: int) -> None:
    """The crust, continued by a random sound speed that is smooth and causal."""
    rng, crust = np.random.default_rng(0), builtin_crust()
    eps = np.geomspace(crust.eps[-1], 3000, rows - len(crust.eps) + 1)
    nodes = np.log(np.geomspace(eps[0], eps[-1], 6))
    for number in range(count):
        cs2 = np.exp(np.interp(np.log(eps[1:]), nodes, np.log([0.02, *rng.uniform(0.1, 1, 5)])))
        pressure = np.r_[crust.pressure, crust.pressure[-1] + np.cumsum(cs2 * np.diff(eps))]
        energy = np.r_[crust.eps, eps[1:]]
        gains = np.diff(np.log(energy)) / (1 + pressure / energy)[1:]  # the first law
        rest = energy[0] * np.exp(np.r_[0, np.cumsum(gains)])
        columns = np.column_stack([rest, pressure, energy]) / ENERGY_DENSITY["g/cm^3"]
        np.savetxt(folder / f"eos-{number}.csv", columns, delimiter=",", header=HEADER, comments="")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=10_000)
    parser.add_argument("--rows", type=int, default=400)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder, scores = Path(scratch, "tables"), Path(scratch, "scores.csv")
        folder.mkdir()
        write_tables(folder, args.tables, args.rows)
        command = ["star", str(folder), "--study", "multimessenger", "-o", str(scores)]
        subprocess.run(
            [sys.executable, "-m", "nsmpi", *command], stdout=subprocess.DEVNULL, check=True
        )
        with scores.open() as file:
            scored = sum(bool(row["lnL[multimessenger]"]) for row in csv.DictReader(file))
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    megabytes = used.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(
        f"{scored:,} of {args.tables:,} tables of {args.rows} rows scored in "
        f"{used.ru_utime + used.ru_stime:.1f} CPU s, with {megabytes:.0f} MB"
    )


if __name__ == "__main__":
    main()
