"""The sampling loop. Ranks meet once a block, to agree on the next, on checkpoints and on stops."""

import time
from collections.abc import Callable

import numpy as np

from nsmpi.arrays import Floats
from nsmpi.run.group import Block, Team, bound_memory
from nsmpi.run.output import Start
from nsmpi.run.pace import Pace
from nsmpi.run.progress import Display
from nsmpi.run.stopping import StoppingRule, least_steps
from nsmpi.run.watch import Watch
from nsmpi.runfile.layout import Progress
from nsmpi.runfile.writer import RunWriter
from nsmpi.sampler import tallies


class SamplingLoop:
    """All ranks hold the same `steps` and `reached`, and so make the same collective calls."""

    def __init__(
        self,
        watch: Watch,
        start: Start,
        teams: list[Team],
        writer: RunWriter,
        pace: Pace,
        verify_lock: Callable[[], None],
    ) -> None:
        self.watch, self.world = watch, watch.world
        self.teams, self.writer, self.pace = teams, writer, pace
        self.study, self.clock, self.verify_lock = start.study, start.clock, verify_lock
        self.rule = StoppingRule(start.study.sampler)
        self.steps = {name: progress.step for name, progress in start.progress.items()}
        self.reached = {name for name, p in start.progress.items() if p.reached_target}
        self._ln_evidence = {name: p.ln_evidence for name, p in start.progress.items()}
        self._began = time.monotonic(), self.step, self.clock.sampling_seconds

    @property
    def active(self) -> list[str]:
        return [name for name in self.steps if name not in self.reached]

    @property
    def step(self) -> int:
        """Scenarios stand at different steps only if their target was raised after they met it."""
        return min((self.steps[name] for name in self.active), default=self.rule.last_step)

    def run(self, display: Display) -> int:
        """Sample to the end, and give 0; or to a stop signal's checkpoint, and give its number."""
        while True:
            step = self.step
            at_check = self.rule.is_set and step == self.rule.next_check(step)
            if at_check and self.active and (stopped_by := self._judge()):
                return stopped_by
            if self.step != step:  # The scenarios that were behind have retired.
                continue
            if step >= self.rule.last_step:
                return 0
            check = self.rule.next_check(step + 1)
            end = min(self.pace.block_end(step), check)
            began = time.monotonic()
            if stopped_by := self._advance(end):
                self._checkpoint()
                return stopped_by
            seconds, cut_seconds, any_due, signal = self.world.meet(
                time.monotonic() - began,
                sum(team.cut_seconds for team in self.teams if team.scenario in self.active),
                self.pace.checkpoint_is_due(),
                self.watch.stop.signal,
            )
            self.pace.note_block(end - step, seconds, cut_seconds)
            if any_due or signal or end == check:
                self._checkpoint()
            display.update(end)
            if signal and end < self.rule.last_step:
                return int(signal)

    def _advance(self, end: int) -> int:
        """Take a block and give 0; or give the signal for which all ranks have abandoned it."""
        behind = [name for name in self.active if self.steps[name] < end]
        teams = [team for team in self.teams if team.scenario in behind]
        blocks: list[Block] = []
        if stopped_by := self.watch.attempt(
            lambda: blocks.extend(team.walk(end) for team in teams), patient=True
        ):
            return stopped_by
        for team, block in zip(teams, blocks, strict=True):
            team.keep(block)
        bound_memory(self.teams, self.writer)
        self.steps.update(dict.fromkeys(behind, end))
        return 0

    def _draws(self, scenario: str) -> int:
        settings = self.study.sampler
        return int(max(self.steps[scenario] - settings.burn_in, 0) // settings.thin)

    def _checkpoint(self) -> None:
        began = time.monotonic()
        self.verify_lock()
        everyone = self.world.gather({team.scenario: team.tallies() for team in self.teams})
        for team in self.teams:
            team.save(self.writer)
        draws = {name: self._draws(name) for name in self.steps}
        if self.world.is_root:
            for name, step in self.steps.items():
                found = {k: v for rank in everyone for k, v in rank.get(name, {}).items()}
                sums = np.array([found[chain] for chain in range(len(found))])
                progress = Progress(
                    step, draws[name], name in self.reached, *tallies.evidence(sums)
                )
                self._ln_evidence[name] = progress.ln_evidence
                self.writer.write_progress(name, progress, tallies.acceptance(sums))
        self._wind_clock()
        self.writer.commit(self.clock, list(draws.values()))
        self.pace.note_checkpoint(time.monotonic() - began)

    def _wind_clock(self) -> None:
        began, first_step, earlier_seconds = self._began
        seconds = time.monotonic() - began
        self.clock = self.clock._replace(
            unix_time=time.time(),
            sampling_seconds=earlier_seconds + seconds,
            steps_per_second=(self.step - first_step) / seconds,
            ranks=self.world.size,
        )

    def _judge(self) -> int:
        """Retire the scenarios that meet the target. A stop signal leaves that to the next job."""
        from nsmpi.convergence import judged_columns

        at_check = [name for name in self.active if self.steps[name] == self.step]
        due = self.world.from_root(lambda: [name for name in at_check if self._is_long(name)])
        columns = [(s, c) for s in due for c in judged_columns(self.writer.shapes[s].columns)]
        unmet = set()

        def judge_columns() -> None:
            for scenario, column in columns[self.world.rank :: self.world.size]:
                self.watch.check()
                is_free = column in self.study.priors.free
                if scenario not in unmet and not self.rule.is_met(
                    self._thinned(scenario, column), is_free
                ):
                    unmet.add(scenario)

        if stopped_by := self.watch.attempt(judge_columns):
            return stopped_by
        everyone = self.world.gather(unmet)
        if met := self.world.from_root(lambda: set(due).difference(*everyone)):
            self.reached |= met
            self._checkpoint()
        return 0

    def _is_long(self, scenario: str) -> bool:
        """Whether the chains are long enough to be judged. Only rank 0 knows the evidence."""
        if not self._draws(scenario):
            return False
        least = least_steps(self._thinned(scenario, "lnL"), self._ln_evidence[scenario])
        return self.steps[scenario] - self.study.sampler.burn_in >= least

    def _thinned(self, scenario: str, column: str) -> Floats:
        draws = self._draws(scenario)
        stride = self.rule.stride(self.writer.shapes[scenario].chains, draws)
        return self.writer.read_draws(scenario, column, draws, stride)
