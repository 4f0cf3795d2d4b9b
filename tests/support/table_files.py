"""A made-up EOS, written in each format that `nsmpi star` reads, with units converted by hand."""

from functools import cache

import numpy as np
from scipy import constants

from support.plain_crossover import read_crust
from support.plain_stars import Table

PASCAL = 1e6 * constants.e / 1e-45  # in 1 MeV/fm^3
DYN_CM2 = 10 * PASCAL
G_CM3 = PASCAL / constants.c**2 / 1e3
PER_M2 = PASCAL * constants.G / constants.c**4
NEUTRON_MASS = 939.565


@cache
def polytrope(rows=60):
    """The crust, continued by P ~ n^2.8 and the first law."""
    crust = read_crust()
    n = np.geomspace(0.11, 1.6, rows)
    pressure = crust.pressure[-1] * (n / crust.n[-1]) ** 2.8
    eps = (crust.eps[-1] - crust.pressure[-1] / 1.8) * n / crust.n[-1] + pressure / 1.8
    return Table(np.r_[crust.eps, eps], np.r_[crust.pressure, pressure], np.r_[crust.n, n])


def lines(*columns, separator=" "):
    return "".join(
        separator.join(f"{x:.15g}" for x in row) + "\n" for row in zip(*columns, strict=True)
    )


def write(path, text):
    path.write_text(text, encoding="utf-8")
    return path


def text(folder, table, name="eos.csv"):
    body = lines(table.eps, table.pressure, table.n, separator=",")
    return write(folder / name, "eps [MeV/fm^3],P [MeV/fm^3],n [fm^-3]\n" + body)


def lal(folder, table):
    body = lines(table.pressure * PER_M2, table.eps * PER_M2, separator="\t")
    return write(folder / "LALSimNeutronStarEOS_MADE_UP.dat", body)


def lal_nine(folder, table):
    index = np.arange(len(table.n))
    header = "# n_B [1/fm^3] eps[g/cm^3] P[dyn/cm^2] mu_B [MeV] mu_e [MeV] log-enthalpy H Y_e cs2\n"
    body = lines(index, table.n, table.eps * G_CM3, table.pressure * DYN_CM2, *[index + 0.5] * 5)
    return write(folder / "nine.dat", header + body)


def rns(folder, table):
    enthalpy = np.arange(len(table.n)) + 1.0
    body = lines(table.eps * G_CM3, table.pressure * DYN_CM2, enthalpy, table.n * 1e39)
    return write(folder / "eosX", f"{len(table.n)}\n{body}")


def lorene(folder, table):
    body = lines(np.arange(len(table.n)) + 1, table.n, table.eps * G_CM3, table.pressure * DYN_CM2)
    return write(folder / "eos.d", "# made up\n" * 5 + f"{len(table.n)}\n" + "#\n" * 3 + body)


def compose(folder, table):
    folder = folder / "compose"
    folder.mkdir()
    count = len(table.n)
    one, zero, energy = np.ones(count), np.zeros(count), table.eps / table.n / NEUTRON_MASS - 1
    index = np.arange(count) + 1
    body = lines(one, index, one, table.pressure / table.n, *[zero] * 5, energy, zero)
    write(folder / "eos.thermo", f"{NEUTRON_MASS} 938.272 1\n{body}")
    write(folder / "eos.nb", f"1\n{count}\n{lines(table.n)}")
    return folder
