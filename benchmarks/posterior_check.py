"""A report's summary.json against tests/reference/posterior.json, which used no Markov chain."""

import argparse
import json
from pathlib import Path

REFERENCE = Path(__file__).parents[1] / "tests" / "reference" / "posterior.json"
# The largest difference allowed, in the reference's standard deviations.
LIMITS = {("mean", "q50"): 0.03, ("q05", "q16", "q84", "q95"): 0.12}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("summary", type=Path)
    found = json.loads(parser.parse_args().summary.read_text())["scenarios"]
    print("| scenario | mean, median | other quantiles | largest R-hat | ln Z | reference ln Z |")
    passed = True
    for scenario, reference in json.loads(REFERENCE.read_text())["scenarios"].items():
        ours, cells = found[scenario]["quantities"], []
        for keys, limit in LIMITS.items():
            miss, name = max(
                (abs(ours[name][key] - expected[key]) / expected["sd"], name)
                for name, expected in reference["quantities"].items()
                for key in keys
            )
            passed &= miss <= limit
            cells.append(f"{miss:.3f} ({name})")
        r_hat = max(ours[name]["r_hat"] for name in reference["quantities"])
        passed &= r_hat < 1.01
        passed &= abs(found[scenario]["ln_evidence"] - reference["ln_evidence"]) <= 0.03
        cells.append(f"{r_hat:.4f}")
        for source in (found[scenario], reference):
            cells.append(f"{source['ln_evidence']:.4f} +- {source['ln_evidence_error']:.4f}")
        print(f"| {scenario} |", " | ".join(cells), "|")
    print("within the limits" if passed else "OUTSIDE THE LIMITS")
    return 0 if passed else 1


if __name__ == "__main__":
    raise SystemExit(main())
