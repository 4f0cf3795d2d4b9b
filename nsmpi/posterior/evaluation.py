"""From parameters to every quantity, in one call."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nsmpi.arrays import Floats
from nsmpi.constraints.nicer import nicer_log_likelihood
from nsmpi.errors import InputError
from nsmpi.models import Model, build_model
from nsmpi.quantities import STATUSES
from nsmpi.stars.solver import Solver

Parameters = ArrayLike | Mapping[str, ArrayLike]

_CHUNK = 512  # EOSs solved at a time: their families then stay in the processor's cache
_STATUS_NAMES = np.array(STATUSES)
_REASONS = {
    "ok": "it passes every filter",
    "crossover_below_saturation": "the crossover begins at eps_bar - 2 Gamma = {eps_rejected:.5g} "
    "MeV/fm^3, not above saturation (150)",
    "no_crust_transition": "uniform matter is unstable at saturation, n = 0.16 fm^-3, "
    "or stable all the way down to 0.01",
    "negative_transition_pressure": "the pressure is {P_t:.4g} MeV/fm^3 at the crust-core "
    "transition, n = {n_t:.5g} fm^-3",
    "negative_hadronic_pressure": "the hadronic pressure or chemical potential is not positive "
    "at eps = {eps_rejected:.5g} MeV/fm^3, before the crossover ends",
    "acausal": "cs2 reaches {cs2_max:.5g} at eps = {eps_rejected:.5g} MeV/fm^3",
    "too_light": "the heaviest star has {M_TOV:.5g} Msun, at eps_c = {eps_rejected:.5g} MeV/fm^3",
    "transition_in_crust": "the jump lies in the crust, which ends at n = {n_t:.5g} fm^-3",
    "no_crust_match": "the core does not meet the crust at any density",
    "adiabatic_index_out_of_range": "the adiabatic index leaves 0.6 to 4.5, at or above "
    "eps = {eps_rejected:.5g} MeV/fm^3",
    "negative_symmetry_energy": "the symmetry energy is negative above eps = {eps_rejected:.5g} "
    "MeV/fm^3, inside a stable star",
    "ends_before_maximum": "the EOS ends at eps = {eps_rejected:.5g} MeV/fm^3, where the mass, "
    "{M_TOV:.5g} Msun, still rises",
    "unresolved": "the EOS changes too abruptly, or too often, for the solver to follow it",
}
_NO_STARS = "the EOS ends at eps = {eps_rejected:.5g} MeV/fm^3, too early for any neutron star"


def evaluate(
    theta: Parameters, model: str | Model | Solver = "crossover", **settings: Any
) -> dict[str, NDArray[Any]]:
    """The parameters, `status`, every quantity and `lnL_nicer`, each as an array of length n.

    `theta` is an (n, d) array in the order of the model's parameters, or a mapping of their
    names. `settings` are those of Solver: accuracy, masses, extras, filters, join and crust.
    A quantity that does not exist is NaN.
    """
    solver = _solver(model, settings)
    rows = solver.model.check(_rows(theta, solver.model.parameters))
    values = np.empty((len(solver.quantities) + 1, len(rows)))
    status = np.empty(len(rows), dtype=np.int8)
    for start in range(0, len(rows), _CHUNK):
        part = slice(start, start + _CHUNK)
        batch = solver.solve_checked(rows[part])
        status[part] = batch.status
        values[:-1, part] = batch.table(solver.quantities).T
        values[-1, part] = np.where(batch.accepted, nicer_log_likelihood(batch), np.nan)
    return {
        **dict(zip(solver.model.parameters, rows.T, strict=True)),
        "status": _STATUS_NAMES[status],
        **dict(zip((*solver.quantities, "lnL_nicer"), values, strict=True)),
    }


def explain(theta: Parameters, model: str | Model | Solver = "crossover", **settings: Any) -> str:
    """The status of one EOS, with the rule that rejects it and the density where."""
    solver = _solver(model, settings)
    batch = solver.solve(_rows(theta, solver.model.parameters))
    if len(batch) != 1:
        raise InputError(f"explain takes one EOS, not {len(batch)}")
    status, findings = STATUSES[batch.status[0]], batch.findings(0)
    starless = status == "too_light" and np.isnan(findings["M_TOV"])
    return f"{status}: " + (_NO_STARS if starless else _REASONS[status]).format(**findings)


def _rows(theta: Any, names: Sequence[str]) -> ArrayLike:
    """Named columns in the model's order: from a mapping, a data frame or a structured array."""
    keys = (
        theta.keys() if hasattr(theta, "keys") else getattr(theta, "dtype", np.dtype(float)).names
    )
    if keys is None:
        return theta  # type: ignore[no-any-return]
    if missing := [name for name in names if name not in keys]:
        raise InputError(f"no value for {', '.join(missing)}; the parameters are {' '.join(names)}")
    try:
        columns: list[Floats] = [np.asarray(theta[name], dtype=float) for name in names]
        if len({column.shape for column in columns}) > 1:
            columns = list(np.broadcast_arrays(*columns))
    except (TypeError, ValueError) as error:
        raise InputError(f"parameters must be numbers, or arrays of one length: {error}") from None
    return np.array(columns).T


def _solver(model: str | Model | Solver, settings: dict[str, Any]) -> Solver:
    if isinstance(model, Solver):
        if settings:
            raise InputError(f"a Solver carries its own settings; drop {', '.join(settings)}")
        return model
    for key in ("masses", "extras"):
        if key in settings:
            settings[key] = tuple(np.atleast_1d(settings[key]).tolist())
    return _cached_solver(model, **settings)


@lru_cache(maxsize=16)
def _cached_solver(model: str | Model, **settings: Any) -> Solver:
    return Solver(build_model(model) if isinstance(model, str) else model, **settings)
