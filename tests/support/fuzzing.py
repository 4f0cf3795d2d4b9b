"""Seeded damage to the files in tests/cases, and the reader that each goes through.

python tests/support/fuzzing.py ROUNDS [SEED]   prints each failure, and the worst time and memory.
"""

import random
import shutil
import sys
import tempfile
import time
import tracemalloc
import warnings
from functools import partial
from pathlib import Path

import numpy as np

import nsmpi
from nsmpi.constraints.mass_radius import MassRadiusSamples
from nsmpi.constraints.merger import Merger
from nsmpi.errors import InputError

CASES = Path(__file__).parents[1] / "cases"
WORDS = b"""nan inf -inf 1e308 -1e308 1e-320 0 -0.0 1 -1 0.5-400 1e999 99999999999999999999
" ( [ ] { , ; # | . - e D \xff \x00 \xe2\x88\x92 \xd9\xa3 weight lnL eps P n q null""".split()
WORDS += [b"\n", b"\r", b"\t", b" ", b"\n\n#\n", b"\x0c", b"\xe2\x80\xa8"]


def read_constraint(kind, path, **keys):
    batch = nsmpi.star(CASES / "00_reference_eos.csv").batch
    (value,) = kind(name="x", file=str(path), **keys).load().log_likelihood(batch)
    assert value < np.inf


def read_eos(path, **options):
    assert nsmpi.star(path, **options)["M_TOV"] > 0


SAMPLES, MERGER = partial(read_constraint, MassRadiusSamples), partial(read_constraint, Merger)
READERS = {
    "00_reference_eos.csv": read_eos,
    "03_crust_seam_dip.dat": partial(read_eos, columns="_,P,eps", units="g/cm^3"),
    "04_pressurec2.csv": read_eos,
    "05_compose_download.zip": read_eos,
    "06_compose_named/mymodel.nb": read_eos,
    "06_compose_named/mymodel.thermo": read_eos,
    "08_arrays.npz": partial(read_eos, units="MeV/fm^3"),
    "09_compose_eos.table": read_eos,
    "10_rest_mass_and_specific_energy.txt": partial(read_eos, columns="rho0[kg/m^3],_,P[Pa]"),
    "12_index_without_name.dat": read_eos,
    "18_radius_mass_lambda.dat": read_eos,
    "01_grid_likelihood.txt": SAMPLES,
    "01b_grid_log_likelihood.txt": SAMPLES,
    "01c_contour.csv": SAMPLES,
    "13_multinest_exponent.txt": partial(SAMPLES, columns=["weight", "skip", "M", "R"]),
    "14_chirp_mass_and_q.csv": MERGER,
    "15_bilby_result.json": MERGER,
    "16_lambda_rounded_below_zero.csv": MERGER,
    "17_nsbh.csv": MERGER,
}


def damaged(content, rng):
    """A few changes to bytes, cells or lines, half of them near the header."""
    for _ in range(rng.choice([1, 1, 2, 5])):
        at = rng.randrange(min(len(content), rng.choice([80, len(content)])) + 1 if content else 1)
        end, lines = at + rng.choice([0, 1, 14, 200]), content.splitlines(keepends=True)
        cell = rng.choice(content.replace(b",", b" ").split() or [b" "])
        content = rng.choice(
            [
                content[:at],
                content[:at] + rng.randbytes(rng.choice([1, 1, 30])) + content[end:],
                content[:at] + rng.choice(WORDS) * rng.choice([1, 1, 3, 3000]) + content[end:],
                content.replace(cell, rng.choice(WORDS), rng.choice([1, -1])),
                content.replace(cell, rng.choice(WORDS), 1),
                content.replace(rng.choice([b"e+0", b"e-0"]), rng.choice([b"e+1", b"e-9", b"e30"])),
                b"".join(lines[:1] + rng.choices(lines or [b""], k=rng.choice([1, 2, 9, 300]))),
            ]
        )
    return content


def check(read, path):
    """Whatever a file holds, it gives a result or one short line, and no warning."""
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        try:
            read(path)
        except InputError as error:
            assert "\n" not in str(error) and len(str(error)) < 8000


def damaged_copy(name, seed, folder):
    if "/" in name:
        shutil.copytree((CASES / name).parent, (folder / name).parent, dirs_exist_ok=True)
    (folder / name).write_bytes(
        damaged((CASES / name).read_bytes(), random.Random(f"{name}{seed}"))
    )
    return folder / name


def main(rounds, first_seed=0):
    longest = 0
    tracemalloc.start()
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(first_seed, first_seed + rounds):
            for name, read in READERS.items():
                path, start = damaged_copy(name, seed, Path(folder)), time.process_time()
                try:
                    check(read, path)
                except Exception as error:
                    print(f"{name}, seed {seed}: {error!r:.200}", flush=True)
                longest = max(longest, (time.process_time() - start) * (seed > first_seed))
        largest = tracemalloc.get_traced_memory()[1]
    print(f"{rounds * len(READERS)} files; at most {longest:.2f} s and {largest >> 20} MiB")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
