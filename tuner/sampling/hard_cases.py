"""This module builds hard cases: arrangements of true means on which a rule may err most often.

A study searches among them for its winner's worst case. With `guard: true`, the winner must be
accurate on them too. A hard case keeps the arms and the noise of one of the user's scenarios.

Which means are worst depends on the rule. The arrangements that are tried have up to four groups of
arms: the best, some that are within the tolerance of the best and so are correct answers too, some
that are only just too far behind to be correct, and the rest. A control is the arm in use today,
which others have to beat.

A case also keeps its scenario's range of means. If rewards are drawn from a user's recorded data,
the leading arms get the rewards of the noisiest recorded arms. On shared items, a worse arm scores
lower on as few items as possible, since a small loss on every item is easy to detect. In rounds,
the cases may also have more or less traffic (samples per round) than planned, and higher or lower
rates (means of 0/1 rewards), since a rule errs most when each round tells it least.
`study/stages/worst_case.py` has the search.
"""

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tuner.problems.direction import oriented
from tuner.problems.totals import Totals
from tuner.sampling.base import Setting
from tuner.simulation.scenario import Role, Scenario

JUST_OVER = 1.001  # An arm that is this many tolerances behind is only just a wrong answer.

# With more arms than this, a case lists equal means once, with their count under `repeats`.
_MOST_LISTED = 100
_BESIDE_THE_MEANS = ("drift", "traffic")  # A hard case copies these keys from its scenario.
_NOISIEST = ("best", "rival", "control")  # Any of these arms may be given the largest noise.


@dataclass(frozen=True)
class Shape:
    """An arrangement of means. Each gap is a distance behind the best arms, in tolerances."""

    rest: float  # This is the gap of all arms that no other field describes.
    near: int = 0  # This many arms, besides the best, are correct answers.
    near_gap: float = 0.5
    wrong: int = 0  # This many arms are wrong answers, with the small gap `wrong_gap`.
    wrong_gap: float = JUST_OVER
    control_gap: float = JUST_OVER  # This is ignored if there is no control.
    # The noise of bounded rewards depends on their mean: a rate is noisiest at 0.5. If `calm` is 0,
    # the best mean lies where the scenario's range of means is noisiest, and if it is 1, where that
    # is least noisy.
    calm: float = 0.0
    # If the arms differ in noise, the arm named here has the most. The "rival" is the best of the
    # arms that are wrong answers.
    noisiest: str = "best"
    # A guard in rounds also covers other traffic and rates than the planned ones. A `strain` of 1
    # means the least traffic and the noisiest rate, 0 means as planned, and −1 means the opposite
    # extreme.
    strain: float = 1.0


class HardCases:
    """The hard cases that have the rewards of the scenario `base`, and this many `arms`."""

    def __init__(self, setting: Setting, base: Scenario, arms: int) -> None:
        self.base, terms = base, base.terms
        self._others = arms - terms.top - terms.control
        # Arms have noise of their own only if their rewards come from recorded data.
        has_own_noise = base.origin.noisiest_means is not None
        self._noisiest = _NOISIEST[: 2 + terms.control] if has_own_noise else ()
        self._lowest, self._highest = base.origin.reward_limits or (-math.inf, math.inf)
        self._levels = self._noisiest_and_calmest_level(setting)
        # The guard covers traffic and rates up to these factors above and below the planned ones.
        rounds = terms.rounds if isinstance(base.distribution, Totals) else None
        has_rates = base.origin.plain_rewards == {"rewards": "bernoulli"}
        self._traffic = rounds.guard_traffic if rounds else 1.0
        self._rate = rounds.guard_rate if rounds and has_rates else 1.0
        self._is_wide = max(self._traffic, self._rate) > 1

    def _noisiest_and_calmest_level(self, setting: Setting) -> tuple[float, float]:
        """Return the two values for the best mean between which `Shape.calm` chooses."""
        base, recorded = self.base, self.base.origin.noisiest_means
        low, usual, high = np.quantile(np.concatenate(setting.instances(base)), [0.01, 0.5, 0.99])
        # With `group`, the data hold several experiments. A hard case takes its rewards from the
        # noisiest of them, and so uses that experiment's range of means.
        if recorded is not None and "group" in base.problem:
            low, usual, high = np.quantile(recorded, [0, 0.5, 1])
        if self._highest == math.inf:  # The noise of unbounded rewards is the same at any mean.
            return high, high
        # The best arm may lead the median arm by the tolerance, even if none in the scenario does.
        high = max(high, usual + base.tolerance)
        low, high = np.clip([low, high], self._lowest, self._highest)
        middle = (self._lowest + self._highest) / 2
        noisiest = min(max(middle + base.tolerance / 2, low), high)
        return noisiest, max(low, high, key=lambda level: abs(level - noisiest))

    def required(self, guard: bool) -> Iterator[Scenario]:
        """Yield the hard cases on which a study measures its trials from the start.

        With a control, those include one for false positives, in which all arms are equal, and one
        for power, in which one arm leads by just over the tolerance.
        """
        if self.base.terms.control:
            yield self.scenario(Shape(0, control_gap=0), "false positives")
            yield self.scenario(Shape(JUST_OVER), "power")
            if self._noisiest:
                equal = Shape(0, control_gap=0, noisiest="control")
                yield self.scenario(equal, "false positives")
        if guard:
            yield self.scenario(Shape(JUST_OVER))
            yield self.scenario(Shape(0.5) if self.base.terms.control else Shape(3, wrong=1))
        if guard and self._is_wide:
            yield self.scenario(Shape(JUST_OVER, calm=1, strain=-1))

    def usual_suspects(self) -> list[Shape]:
        """Return the shapes with which the search for the worst case begins."""
        n = self._others
        shapes = [
            *(Shape(rest) for rest in (JUST_OVER, 0, 0.5, 1.25, 1.5, 2, 3, 5)),
            *(Shape(rest, wrong=m) for m in (1, (n + 1) // 2) for rest in (2, 6)),
            *(
                Shape(JUST_OVER, near=m, near_gap=gap)
                for m in (1, n // 2, n - 1)
                for gap in (0, 0.5, 0.999)
            ),
            Shape(2, near=n // 3, wrong=n // 3),
            Shape(JUST_OVER, calm=0.5),
            Shape(JUST_OVER, calm=1),
        ]
        if self.base.terms.control:
            shapes += [Shape(gap, control_gap=gap) for gap in (0, 0.25, 0.5, 0.75)]
            shapes += [Shape(JUST_OVER, control_gap=gap) for gap in (0, 0.5, 2, 6)]
            shapes += [Shape(gap) for gap in (0.25, 0.75)] + [Shape(0, control_gap=0, calm=1)]
        for arm in self._noisiest[1:]:
            shapes += [Shape(JUST_OVER, noisiest=arm), Shape(3, wrong=1, noisiest=arm)]
        if self._is_wide:
            plain = [Shape(JUST_OVER), Shape(0, control_gap=0)]
            shapes += [replace(x, strain=s) for x in plain for s in (0.5, 0, -0.5)]
        return shapes

    def mutated(self, shape: Shape, rng: np.random.Generator) -> Shape:
        """Return a copy of `shape` with a small random change in one or two fields."""
        step, count = (
            round(0.2 * rng.standard_normal(), 2),
            round(rng.normal(0, 1 + self._others / 5)),
        )
        changes: dict[str, Any] = {
            "rest": max(shape.rest + step, JUST_OVER * (shape.rest > 1)),
            "near": max(shape.near + count, 0),
            "near_gap": min(max(shape.near_gap + step, 0), 0.999),
            "wrong": max(shape.wrong + count, 0),
            "wrong_gap": max(shape.wrong_gap + step, JUST_OVER),
            "control_gap": max(shape.control_gap + step, 0),
            "calm": min(max(shape.calm + step, 0), 1),
        }
        if self._noisiest:
            changes["noisiest"] = str(rng.choice(self._noisiest))
        if self._is_wide:
            changes["strain"] = min(max(shape.strain + 2 * step, -1), 1)
        chosen = rng.choice(list(changes), 2)
        return replace(shape, **{key: changes[key] for key in chosen})

    def scenario(self, shape: Shape, role: Role = "guard") -> Scenario:
        """Return `shape` as a scenario, on which a rule's accuracy counts but not its cost."""
        base, terms, gaps = self.base, self.base.terms, self._gaps(shape)
        # Means are rounded to about 10⁻⁵ tolerances, and the best mean, `level`, to about a tenth
        # of one.
        digits = 5 - math.floor(math.log10(terms.tolerance))
        level = float(np.interp(shape.calm, (0, 1), self._levels))
        level = round(self._strained(level, shape.strain), digits - 4)
        # Means are clipped at the lowest possible reward. The best mean must be high enough that
        # this does not bring an arm that is meant to be wrong to within the tolerance.
        level = max(level, self._lowest + min(max(gaps), JUST_OVER) * terms.tolerance)
        level = min(level, self._highest)
        seen = [max(level - gap * terms.tolerance, self._lowest) for gap in gaps]
        means = [round(oriented(mean, terms.direction), digits) for mean in seen]
        # A problem with Gaussian or Bernoulli rewards can usually be written as a plain list of
        # means. Any other problem is kept as it is, and its key `vary`, which holds changes to a
        # problem, replaces its means.
        kept = {key: x for key, x in base.problem.get("vary", {}).items() if key == "noise"}
        if (rewards := base.origin.plain_rewards) and len(means) <= _MOST_LISTED and not kept:
            problem = {"family": "means", "means": means, **rewards}
            problem |= {key: base.problem[key] for key in _BESIDE_THE_MEANS if key in base.problem}
        else:
            groups = [(mean, len(list(same))) for mean, same in itertools.groupby(means)]
            listed = {"means": [mean for mean, _ in groups], "repeats": [n for _, n in groups]}
            kept |= {"noisiest": self._place(shape.noisiest, gaps)} if self._noisiest else {}
            problem = base.problem | {"vary": listed | kept}
        name = _in_words(gaps, oriented(level, terms.direction), terms.tolerance, terms.control)
        if self._noisiest:
            name += f", the {shape.noisiest} noisiest"
        is_strained = self._is_wide and shape.strain
        if is_strained and (factor := self._traffic_at(shape.strain)) != 1:
            problem["traffic"] = float(f"{factor * problem.get('traffic', 1):.6g}")
            name += f", traffic × {factor:.2g}"
        planned = self.scenario(replace(shape, strain=0), role) if is_strained else None
        return replace(base.like(problem), name=name, weight=0.0, role=role, as_planned=planned)

    def _strained(self, level: float, strain: float) -> float:
        """Return the rate `level`, moved away from its planned value according to `Shape.strain`.

        A positive strain makes the rarer of the rewards 0 and 1 more common, up to a chance of 0.5,
        where the noise is largest.
        """
        if self._rate == 1:
            return level
        rarer = min(min(level, 1 - level) * self._rate**strain, 0.5)
        return rarer if level < 0.5 else 1 - rarer

    def _traffic_at(self, strain: float) -> float:
        """Return the factor on the traffic at `strain`.

        It is kept large enough for each arm to get at least one sample in a round.
        """
        source, rounds = self.base.distribution, self.base.terms.rounds
        assert rounds
        assert isinstance(source, Totals)
        least = source.arms / (source.traffic * rounds.total) if rounds.total else 0
        return float(max(self._traffic**-strain, least))

    def _place(self, arm: str, gaps: Sequence[float]) -> int:
        """Return the position in `gaps`, counted from 1, of the arm that one of `_NOISIEST` names.

        The rival is the best of the arms that are wrong answers, or the last arm if none is.
        """
        best = 1 + self.base.terms.control
        poor = (k for k, gap in enumerate(gaps, 1) if k > best and gap > 1)
        return {"control": 1, "best": best}.get(arm) or next(poor, len(gaps))

    def _gaps(self, shape: Shape) -> list[float]:
        """Return the gap of every arm: any control first, and then the others from the best."""
        terms, n = self.base.terms, self._others
        others = [shape.near_gap] * shape.near + [shape.wrong_gap] * shape.wrong + [shape.rest] * n
        control = [shape.control_gap] if terms.control else []
        return control + [0.0] * terms.top + sorted(others[:n])


def hard_cases(setting: Setting, scenarios: Sequence[Scenario]) -> list[HardCases]:
    """Return a `HardCases` for each kind of scenario that the user listed.

    Scenarios that differ only in their means are of one kind. One whose number of arms varies
    counts as two kinds, with its fewest and its most arms.
    """
    kinds: dict[str, tuple[Scenario, int]] = {}
    for s in (s for s in scenarios if s.role is None):
        source, beside = s.distribution, [s.problem.get(key) for key in _BESIDE_THE_MEANS]
        # Gaussian or Bernoulli rewards are of one kind if their noise is equal. Rewards from
        # recorded data are of one kind only if the whole distribution of problems is the same.
        rewards = s.origin.plain_rewards or source.key
        for arms in (source.arms, source.fewest_arms):
            kind = [arms, rewards, f"{source.reward_deviation:.3g}", beside, s.max_samples]
            kinds.setdefault(repr(kind), (s, arms))
    return [HardCases(setting, base, arms) for base, arms in kinds.values()]


def _in_words(gaps: Sequence[float], best: float, tolerance: float, has_control: bool) -> str:
    """Return a name for a hard case, such as "1 at 0.5, 4 just over 0.05 behind"."""

    def behind(gap: float) -> str:
        is_just_over = gap == JUST_OVER
        return (
            f"just over {tolerance:g} behind" if is_just_over else f"{gap * tolerance:.3g} behind"
        )

    if not any(gaps):
        return f"{len(gaps):,} equal arms at {best:.4g}"
    groups = Counter(gaps[has_control:])
    parts = [f"{n:,} {behind(gap) if gap else f'at {best:.4g}'}" for gap, n in groups.items()]
    if has_control:
        parts.append(f"the control {behind(gaps[0]) if gaps[0] else 'as good'}")
    return ", ".join(parts)
