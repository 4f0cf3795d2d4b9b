"""A study with two free parameters, in which an inference takes a twentieth of a second."""

SMALL = """
[priors]
K0 = 240
J0 = 100
Esym0 = 31.7
L = { uniform = [40, 80] }
Ksym = -100
Jsym = 400
a = 1.5
t = { normal = [0.07, 0.001], cut = [0.06, 0.08] }
eps_bar = 700
Gamma = 100

[sampler]
steps = 8000
burn_in = 600
thin = 1

[constraints.pulsar]
type = "mass_radius_normal"
mass = [1.5, 0.1]
radius = [12.7, 0.1]
correlation = 0.3

[scenarios.none]
walkers = 4
constraints = []

[scenarios.pulsar]
walkers = 2
constraints = ["pulsar"]
"""


def write_small_study(folder, text=SMALL):
    path = folder / "small.toml"
    path.write_text(text)
    return path
