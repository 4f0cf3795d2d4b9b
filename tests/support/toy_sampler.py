"""A second sampler, whose walkers learn from each other: a test of `nsmpi.sampler.protocol`.

Proposals are independent: uniform, or half the time in a box. Walkers of equal parity form a
group, whose box is refitted at each exchange to the points that its members have visited.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from nsmpi.sampler.start import first_valid_draw
from nsmpi.sampler.streams import Purpose, Streams

ROUND = 70


@dataclass(frozen=True)
class ToySampler:
    settings: object
    scenario: str
    walkers: int

    state_version = "toy"
    side_by_side = 1
    blind_fraction = 0.5

    def state_type(self, target):
        box = [(name, "f8", (target.dimension,)) for name in ("unit", "low", "high", "sum")]
        numbers = [(name, "f8") for name in ("step", "lnL")]
        return np.dtype(
            [*numbers, *box, ("record", "f8", (len(target.columns),)), ("tallies", "f8", (4,))]
        )

    def state_size(self, target):
        return self.state_type(target).itemsize // 8

    def streams(self, chain):
        return Streams(self.settings.seed, self.scenario, chain)

    def start(self, target, chains):
        states = np.zeros(len(chains), self.state_type(target))
        states["high"], states["unit"] = 1, 0.5
        for state, chain in zip(states, chains, strict=True):
            _, state["lnL"], state["record"] = first_valid_draw(target, self.streams(chain), 0)
        return ToyTeam(self, target, chains, states)

    def unpack(self, target, chains, states):
        return ToyTeam(self, target, chains, states.copy().view(self.state_type(target))[:, 0])

    def evidence(self, tallies):
        steps, _, weights, squares = tallies.sum(axis=0)
        if not weights:
            return math.nan, math.nan
        return math.log(weights / steps), math.sqrt(squares / weights**2 - 1 / steps)

    def acceptance(self, tallies):
        with np.errstate(invalid="ignore"):
            return tallies[:, 1] / tallies[:, 0]


@dataclass(frozen=True)
class ToyTeam:
    sampler: ToySampler
    target: object
    chains: object
    states: np.ndarray

    step = property(lambda self: int(self.states["step"][0]))
    records = property(lambda self: self.states["record"])
    tallies = property(lambda self: self.states["tallies"])

    @property
    def next_exchange(self):
        length = ROUND + len(self.sampler.scenario)  # Scenarios need not exchange together.
        step = (self.step // length + 1) * length
        return step if step <= self.sampler.settings.burn_in else None

    def advance(self, until_step, thin, interrupt):
        assert until_step <= (self.next_exchange or math.inf)
        states, steps = self.states.copy(), range(self.step + 1, until_step + 1)
        draws = []
        for state, chain in zip(states, self.chains, strict=True):
            interrupt()
            draws.append(self._walk(state, chain, steps, thin) if steps else [])
        shape = len(states), len(draws[0]), len(self.target.columns)
        return replace(self, states=states), np.reshape(draws, shape)

    def _walk(self, state, chain, steps, thin):
        low, high, streams = state["low"], state["high"], self.sampler.streams(chain)
        numbers = np.array(
            [streams.generator(Purpose.STEPS, step).random(len(low) + 2) for step in steps]
        )
        units = numbers[:, 2:]
        units = np.where(numbers[:, :1] < 0.5, units, low + (high - low) * units)

        def density(unit):
            return 0.5 + 0.5 * ((low <= unit) & (unit <= high)).all() / (high - low).prod()

        draws = []
        for step, chance, unit, lnL, record in zip(
            steps, numbers[:, 1], units, *self.target(units), strict=True
        ):
            weight = math.exp(lnL) / density(unit)
            accepted = chance * math.exp(state["lnL"]) / density(state["unit"]) < weight
            if accepted:
                state["unit"], state["lnL"], state["record"] = unit, lnL, record
            state["step"], state["sum"] = step, state["sum"] + state["unit"]
            if (production := step - self.sampler.settings.burn_in) > 0:
                state["tallies"] += 1, accepted, weight, weight**2
                if production % thin == 0:
                    draws.append(state["record"].copy())
        return draws

    def offers(self, interrupt):
        return list(self.states["sum"] / self.step)

    def learn(self, offers, interrupt):
        assert len(offers) == self.sampler.walkers
        states = self.states.copy()
        for state, chain in zip(states, self.chains, strict=True):
            interrupt()
            group = offers[chain % 2 :: 2]
            centre = np.average(group, axis=0, weights=np.arange(len(group)) + 1)  # Order matters.
            state["low"], state["high"] = np.maximum(centre - 0.45, 0), np.minimum(centre + 0.45, 1)
        return replace(self, states=states)

    def pack(self):
        return self.states.view("f8").reshape(len(self.states), -1)
