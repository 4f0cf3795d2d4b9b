"""Real runs of a second or two, for export, reweight and compare."""

from nsmpi.cli import main

STUDY = r"""
[constraints]
wide = {type = "radius", mass = 1.4, radius = [12.0, 0.9]}
light = {type = "bound", quantity = "M_TOV", max = 2.3}

[scenarios]
filter = {walkers = 4, label = '[50% & $x_1^2$ #{ \input{x} ~ Λ é'}
data = {walkers = 4, constraints = ["wide", "light"]}
"""


def sample(path, text, steps=6000, seed=1):
    study = path.with_suffix(".toml")
    study.write_text(text, encoding="utf-8")
    options = f"--steps {steps} --burn-in 2000 --thin 2 --seed {seed}".split()
    assert main(["run", str(study), "-o", str(path), *options]) == 0
    return path
