"""Decides for rules that pull one arm at a time."""

from collections.abc import Sequence

import numpy as np

from tuner.errors import InputError, SimulationError
from tuner.live import checks
from tuner.live.arguments import Context
from tuner.live.decider import Decision
from tuner.live.pulls import PullDecider
from tuner.settings.sequential.replay import replay


class SequentialDecider(PullDecider):
    def decide(self, requests: int, context: Context | None) -> Decision:
        self.refuse_context(context)
        tuned, tapes = self.tuned, self.tapes()
        received = np.concatenate([tape[~np.isnan(tape)] for tape in tapes])
        self._check([received.min(initial=0), received.max(initial=0)])
        try:
            run = replay(
                tuned.configuration,
                tapes,
                tuned.tolerance,
                tuned.max_samples,
                requests,
                True,
                self.seed,
            )
        except Exception as error:
            if not tuned.configuration.algorithm.code:
                raise
            raise SimulationError(
                f"The rule failed, with {type(error).__name__}: {error}."
            ) from None
        if run.status == "done":
            return Decision(run.status, run.used, best=run.leader)
        if run.status == "inconclusive":
            return Decision(run.status, run.used, shortlist=checks.shortlist(tapes))

        # An arm's last pulls are the new ones. They are listed in the order of their making.
        wanted = (run.counts - [len(tape) for tape in tapes]).tolist()
        pulls = []
        for arm in reversed(run.pulls[run.used :].tolist()):
            if wanted[arm] > 0:
                wanted[arm] -= 1
                pulls.append(arm)
        return Decision(run.status, run.used, pulls[::-1])

    def doubts(self) -> dict[str, str]:
        doubts = checks.doubts(self.tuned, len(self.arms))
        return dict([*doubts, *checks.noise_doubts(self.tuned, self.tapes())])

    def tell(self, pulls: Sequence[object], rewards: Sequence[float]) -> None:
        self._check(rewards)
        super().tell(pulls, rewards)

    def _check(self, rewards: Sequence[float]) -> None:
        algorithm, parameters = (
            self.tuned.configuration.algorithm,
            self.tuned.configuration.parameters,
        )
        for reward in rewards if algorithm.needs_unit_rewards(parameters) else ():
            if not 0 <= reward <= 1:
                raise InputError(
                    f"A reward is {reward:g}, but this {algorithm.name} needs rewards from 0 to 1."
                )
