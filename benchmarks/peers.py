"""LALSimulation, RePrimAnd and jester on the same crossover EOSs as nsmpi: time beside error.

A peer starts from a ready table and ends at R_1.4, R_2.0, M_TOV and Lambda_1.4; nsmpi starts from
the parameters. "Tuned" is the fastest setting tried whose median errors meet nsmpi's promise for
99% of draws, or else the most accurate one. Errors are against nsmpi's fine setting.

    pip install --group benchmark && python benchmarks/peers.py
"""

import argparse
import os
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev
from scipy.integrate import cumulative_trapezoid
from yardstick import (
    PASCAL,
    PER_M2,
    accepted_draws,
    cpu_seconds,
    lal_eos,
    yardstick_seconds,
)

import nsmpi
from nsmpi.arrays import Floats
from nsmpi.stars.batch import Batch

NAMES = ("R_1.4", "R_2.0", "M_TOV", "Lambda_1.4")
PROMISE = np.array([0.002, 0.005, 0.0005, 0.003])
SOLAR_MASS_M = 1476.625
STARS = (8, 12, 20)
TABLE_ROWS = 2000  # enough that the table is not the peers' main error

# For one EOS: a function that does the timed work, and one that turns its result into NAMES.
Job = tuple[Callable[[], Any], Callable[[Any], list[float]]]
Setting = tuple[str, Callable[[Batch], Job]]


def tabulate(one: Batch, rows: int) -> Floats:
    """eps, P, cs2 and n of one EOS, from the surface to the centre of its heaviest star."""
    crust = np.geomspace(5e-9, 50.0, rows // 3, endpoint=False)
    top = one["eps_c_TOV"][0]
    core = np.geomspace(
        50.0, top * (1 if one["ends_before_maximum"][0] else 1.2), rows - len(crust)
    )
    table = np.array(one.matter(eps=np.concatenate([crust, core])))[:, 0]
    return table[:, np.isfinite(table[1])]


def central_pressures(one: Batch, stars: int) -> Floats:
    """Chebyshev nodes in ln P_c from 1.2 Msun to M_TOV: a peer is told where to look."""
    low, high = np.log(one["P_c_1.2"][0]), np.log(one["P_c_TOV"][0])
    nodes = 0.5 - 0.5 * np.cos(np.pi * (np.arange(stars) + 0.5) / stars)
    return np.exp(low + (high - low) * nodes)


def read_curve(M: Floats, R: Floats, Lambda: Floats) -> list[float]:
    stable = slice(int(np.argmax(M)) + 1)
    M, R, Lambda = M[stable], R[stable], Lambda[stable]
    return [*np.interp([1.4, 2.0], M, R), M[-1], np.exp(np.interp(1.4, M, np.log(Lambda)))]


def read_stars(pressures: Floats, stars: Any) -> list[float]:
    """Through a polynomial in ln P_c, from M and R in metres and k2."""
    M, R, k2 = np.array(stars, dtype=float).T
    x = np.log(pressures)
    fits = [Chebyshev.fit(x, y, len(x) - 1) for y in (M, R, np.log(2 / 3 * k2 * (R / M) ** 5))]
    grid = np.linspace(x[0], x[-1] + 0.02, 2000)
    return read_curve(fits[0](grid) / SOLAR_MASS_M, fits[1](grid) / 1e3, np.exp(fits[2](grid)))


def lal_settings() -> Iterator[Setting]:
    import lal
    import lalsimulation as sim

    def default(one: Batch) -> Job:
        eos = lal_eos(tabulate(one, TABLE_ROWS))

        def read(family: Any) -> list[float]:
            R = [sim.SimNeutronStarRadius(m * lal.MSUN_SI, family) for m in (1.4, 2.0)]
            k2 = sim.SimNeutronStarLoveNumberK2(1.4 * lal.MSUN_SI, family)
            Lambda = 2 / 3 * k2 * (R[0] / (1.4 * SOLAR_MASS_M)) ** 5
            return [
                R[0] / 1e3,
                R[1] / 1e3,
                sim.SimNeutronStarMaximumMass(family) / lal.MSUN_SI,
                Lambda,
            ]

        return partial(sim.CreateSimNeutronStarFamily, eos, 1), read  # 1: M, R and k2 only

    def tuned(stars: int, tolerance: float, one: Batch) -> Job:
        eos, centres = lal_eos(tabulate(one, TABLE_ROWS)), central_pressures(one, stars)
        solve = sim.SimNeutronStarTOVODEIntegrateWithTolerance
        return (
            lambda: [solve(P * PASCAL, eos, tolerance) for P in centres],
            lambda found: read_stars(
                centres, [(M * lal.G_SI / lal.C_SI**2, R, k2) for R, M, k2 in found]
            ),
        )

    yield "default", default
    for stars in STARS:
        for tolerance in (1e-3, 1e-4, 1e-6):
            yield f"{stars} stars, tolerance {tolerance:g}", partial(tuned, stars, tolerance)


def reprimand_settings() -> Iterator[Setting]:
    import pyreprimand as rep

    unit = PER_M2 * SOLAR_MASS_M**2  # 1 MeV/fm^3 with G = c = Msun = 1

    def build(one: Batch) -> tuple[Any, Floats, Floats]:
        eps, P, cs2, _ = tabulate(one, TABLE_ROWS)
        # RePrimAnd needs a rest-mass density that obeys the first law, across the join too.
        rho = eps[0] * np.exp(cumulative_trapezoid(eps / (eps + P), np.log(eps), initial=0))
        limits = rep.range(rho[1] * unit, rho[-2] * unit)
        sound = np.sqrt(cs2.clip(1e-12, 0.9999))
        eos = rep.make_eos_barotr_spline(
            rho * unit, eps / rho - 1, P * unit, sound, [], [], True, limits, 1.5
        )
        return eos, P, rho * unit

    def default(one: Batch) -> Job:
        def read(branch: Any) -> list[float]:
            R = [branch.circ_radius_from_grav_mass(m) * SOLAR_MASS_M / 1e3 for m in (1.4, 2.0)]
            return [*R, branch.grav_mass_maximum, branch.lambda_tidal_from_grav_mass(1.4)]

        solve = partial(rep.make_tov_branch_stable, build(one)[0], rep.star_acc_simple())
        return partial(solve, gm1_initial=0.2), read

    def tuned(stars: int, tolerance: float, one: Batch) -> Job:
        (eos, P, rho), centres = build(one), central_pressures(one, stars)
        densities = np.interp(centres, P, rho)
        accuracy = rep.star_acc_simple(acc_tov=tolerance, acc_deform=30 * tolerance)
        return (
            lambda: [rep.get_tov_properties(eos, density, accuracy) for density in densities],
            lambda found: read_stars(
                centres,
                [
                    (s.grav_mass * SOLAR_MASS_M, s.circ_radius * SOLAR_MASS_M, s.deformability.k2)
                    for s in found
                ],
            ),
        )

    yield "default", default
    for stars in STARS[:2]:
        for tolerance in (1e-2, 1e-3, 1e-4):
            yield f"{stars} stars, tolerance {tolerance:g}", partial(tuned, stars, tolerance)


def jester_settings() -> Iterator[Setting]:
    import jax

    jax.config.update("jax_enable_x64", True)
    from jesterTOV import eos as models
    from jesterTOV import tov

    def build(one: Batch) -> tuple[Any, ...]:
        eps, P, _, n = tabulate(one, TABLE_ROWS)
        return tuple(models.Interpolate_EOS_model().interpolate_eos(n, P, eps))

    family = jax.jit(models.construct_family)
    stars_of = jax.jit(jax.vmap(tov.tov_solver, in_axes=(None, 0)))

    def default(one: Batch) -> Job:
        eos = build(one)
        return lambda: jax.block_until_ready(family(eos)), lambda c: read_curve(*np.array(c)[1:])

    def tuned(stars: int, one: Batch) -> Job:
        eos = dict(zip(("p", "h", "e", "dloge_dlogp"), build(one)[1:], strict=True))
        centres = central_pressures(one, stars)
        geometric = jax.numpy.array(centres * PER_M2)
        return (
            lambda: jax.block_until_ready(stars_of(eos, geometric)),
            lambda found: read_stars(centres, np.array(found).T),
        )

    yield "default", default
    for stars in STARS:
        yield f"{stars} stars", partial(tuned, stars)


def errors(found: Floats, truth: Floats) -> Floats:
    """(EOS, name); Lambda's is relative."""
    error = np.abs(found - truth)
    error[:, 3] /= truth[:, 3]
    return error


def measure(prepare: Callable[[Batch], Job], batch: Batch, repeats: int) -> tuple[float, Floats]:
    jobs = [prepare(batch.take([row])) for row in range(len(batch))]
    results: list[Any] = []
    jobs[0][0]()  # compiles jester
    seconds = cpu_seconds(lambda: results.extend(work() for work, _ in jobs), repeats)
    found = np.array([read(result) for (_, read), result in zip(jobs, results, strict=False)])
    return seconds / len(jobs), errors(found, batch.table(NAMES))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--eos", type=int, default=12, help="how many EOSs each peer solves")
    count = parser.parse_args().eos
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    theta = accepted_draws("paper", 4000, seed=2)
    fine = nsmpi.Solver(nsmpi.load_study("paper").solver.model, "fine").solve(theta)
    # Peers assume one stable branch that ends at a true maximum.
    usual = (fine["ends_before_maximum"] == 0) & (fine["M_TOV"] > 2.02)
    usual &= np.isfinite(fine.matter(eps=1.2 * fine["eps_c_TOV"][:, None]).eps[:, 0])
    batch = fine.take(np.flatnonzero(usual)[:count])
    ours = cpu_seconds(lambda: nsmpi.evaluate(theta)) / len(theta)

    def show(code: str, setting: str, seconds: float, error: Floats) -> None:
        pairs = zip(np.median(error, axis=0), error.max(axis=0), strict=True)
        cells = " | ".join(f"{median:.0e} ({worst:.0e})" for median, worst in pairs)
        print(f"| {code} | {setting} | {seconds * 1e6:,.0f} | {seconds / ours:,.0f} | {cells} |")

    print(f"Yardstick: {yardstick_seconds() * 1e6:.0f} us. Errors: median (worst) of {len(batch)}.")
    print("| code | setting | us | against nsmpi |", " | ".join(NAMES), "|")
    result = nsmpi.evaluate(batch.theta)
    show(
        "nsmpi", "default", ours, errors(np.array([result[n] for n in NAMES]).T, batch.table(NAMES))
    )
    peers = {
        "LALSimulation": lal_settings,
        "jester": jester_settings,
        "RePrimAnd": reprimand_settings,
    }
    for code, settings in peers.items():
        (_, default), *others = settings()
        show(code, "default", *measure(default, batch, 1))
        trials = [(name, *measure(prepare, batch, 2)) for name, prepare in others]
        misses = [max(np.median(error, axis=0) / PROMISE) for _, _, error in trials]
        best = min(range(len(trials)), key=lambda i: (max(misses[i], 1.0), trials[i][1]))
        name, seconds, error = trials[best]
        show(code, f"tuned: {name}" + (" (misses)" if misses[best] > 1 else ""), seconds, error)


if __name__ == "__main__":
    main()
