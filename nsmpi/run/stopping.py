"""Running until a target ESS and R-hat.

Chains are judged at fixed numbers of draws, from the file, so where a scenario stops depends
neither on the ranks, nor on interruptions, nor on the step limit.
"""

from nsmpi.arrays import Floats
from nsmpi.study import SamplerSettings

FIRST_CHECK = 100  # draws a chain
GROWTH = 1.25  # from one check to the next
JUDGED_VALUES = 300_000  # Longer chains are thinned to this, which can only understate the ESS.


class StoppingRule:
    def __init__(self, settings: SamplerSettings) -> None:
        self.settings = settings
        self.last_step = settings.burn_in + settings.steps
        self.is_set = settings.target_ess is not None or settings.target_r_hat is not None

    def next_check(self, step: int) -> int:
        """The first step, from `step` on, at which chains are judged or the run ends."""
        draws = FIRST_CHECK
        while self.is_set and step <= self.last_step:
            check = self.settings.burn_in + draws * self.settings.thin
            if check >= step:
                return min(check, self.last_step)
            draws = int(draws * GROWTH)
        return self.last_step

    def stride(self, chains: int, draws: int) -> int:
        """How far to thin, to bound the memory that a check takes."""
        values = max(JUDGED_VALUES, 4 * (self.settings.target_ess or 0), FIRST_CHECK * chains)
        return -int(-chains * draws // values)

    def is_met(self, chains: Floats, is_free_parameter: bool) -> bool:
        """Whether one column's (chain, draw) values pass the convergence rule at the targets."""
        from nsmpi import convergence

        return convergence.judge(
            {"": convergence.diagnose(chains, is_free_parameter)},
            chains.shape[1],
            self.settings.target_ess or convergence.ESS_LIMIT,
            self.settings.target_r_hat or convergence.R_HAT_LIMIT,
        ).converged
