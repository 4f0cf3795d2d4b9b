"""The error of the default setting against the fine one, on fresh prior draws of each model."""

import argparse

import numpy as np
from yardstick import prior_draws

import nsmpi
from nsmpi.models import MODELS

NAMES = ("M_TOV", "R_1.4", "R_2.0", "Lambda_1.4", "eps_c_1.4", "cs2_c_1.4", "cs2_max", "lnL_nicer")
RELATIVE = ("Lambda", "eps_c")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=200_000)
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("models", nargs="*", default=list(MODELS))
    args = parser.parse_args()
    print("99th percentile (largest) of the error; relative for Lambda and eps_c.")
    print("| model | accepted | status differs |", " | ".join(NAMES), "|")
    for model in args.models:
        theta = prior_draws(model, args.draws, args.seed)
        default, fine = (nsmpi.evaluate(theta, model, accuracy=a) for a in ("default", "fine"))
        cells = []
        for name in NAMES:
            scale = fine[name] if name.startswith(RELATIVE) else 1.0
            error = np.abs(default[name] - fine[name]) / scale
            cells.append(f"{np.nanquantile(error, 0.99):.1e} ({np.nanmax(error):.0e})")
        counts = np.sum(fine["status"] == "ok"), np.sum(fine["status"] != default["status"])
        print(f"| {model} | {counts[0]:,} | {counts[1]} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
