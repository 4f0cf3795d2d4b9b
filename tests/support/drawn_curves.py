"""Mass-radius curves written down by hand, with the part of Batch that constraints read."""

from types import SimpleNamespace

import numpy as np

# Each branch: (lightest mass, heaviest mass, radius at the lightest, radius at the heaviest).
SINGLE = [(0.5, 2.15, 12.4, 10.9)]
LIGHT = [(0.5, 1.5, 12.0, 9.8)]
TWINS = [(0.5, 1.45, 13.2, 13.0), (1.28, 2.05, 11.6, 10.2)]
TRIPLETS = [(0.5, 1.5, 13.2, 13.0), (1.2, 1.43, 12.0, 11.7), (1.31, 2.1, 10.9, 10.0)]
SHAPES = [SINGLE, LIGHT, TWINS, TRIPLETS]


def log_lambda(mass, radius):
    return np.log(0.0085 * (radius / (1.4766 * mass)) ** 6 * 1.7)


def branches(shape, points):
    """(mass, radius, ln Lambda) of each branch; like a real one, it turns over at its top."""
    t = np.linspace(0, 1, points)
    for m0, m1, r0, r1 in shape:
        mass, radius = m1 - (m1 - m0) * (1 - t) ** 2, r0 + (r1 - r0) * t**3
        yield mass, radius, log_lambda(mass, radius)


class DrawnBatch:
    """An empty shape is an EOS without stars."""

    POINTS = 120

    def __init__(self, shapes):
        self.shapes = shapes

    def __len__(self):
        return len(self.shapes)

    def branches(self, row):
        shape = self.shapes[row]
        return list(branches(shape, self.POINTS // len(shape))) if shape else []

    def take(self, rows):
        return DrawnBatch([self.shapes[row] for row in rows])

    def curves(self, points=64, lowest_mass=0.5):
        along = np.full((3, len(self), self.POINTS), np.nan)
        branch = np.zeros((len(self), self.POINTS), dtype=np.int32)
        for row, shape in enumerate(self.shapes):
            if shape:
                along[:, row] = np.hstack(self.branches(row))
                branch[row] = np.arange(self.POINTS) * len(shape) // self.POINTS
        mass, radius, tides = along
        return SimpleNamespace(
            mass=mass, radius=radius, log_lambda=tides, eps_c=None, branch=branch
        )

    def star_of(self, name):
        return "R", float(name.removeprefix("R_"))

    def __getitem__(self, name):
        if name == "twins":
            return np.array([len(shape) > 1 for shape in self.shapes], dtype=float)
        mass = float(name.removeprefix("R_"))
        return np.array([[*stars(self.branches(row), mass), np.nan][0] for row in range(len(self))])


def stars(branches, mass, column=1):
    return [np.interp(mass, b[0], b[column]) for b in branches if b[0][0] <= mass <= b[0][-1]]
