"""Means that may be least favourable to a rule, for the arms and the noise of a scenario.

Which are worst depends on the rule. The candidates all have this form: the best arms, some that are
good enough, some that only just are not, and the rest.
"""

import dataclasses
import itertools
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tuner.problems.direction import oriented
from tuner.problems.totals import Totals
from tuner.sampling.base import Setting
from tuner.simulation.scenario import Role, Scenario

JUST_OVER = 1.001

_MOST_LISTED = 100  # with more arms, means are written with their repeats
_BESIDE_THE_MEANS = ("drift", "traffic")  # keys that a hard case keeps
_NOISIEST = ("best", "rival", "control")


@dataclass(frozen=True)
class Shape:
    """Gaps are to the best arms, in tolerances."""

    rest: float
    near: int = 0  # how many arms are good enough, beside the best
    near_gap: float = 0.5
    wrong: int = 0  # how many are barely too poor
    wrong_gap: float = JUST_OVER
    control_gap: float = JUST_OVER  # if there is a control
    calm: float = 0.0  # from 0 at the scenario's noisiest level of means, to 1 at its calmest
    noisiest: str = "best"  # which arm, if each has a noise of its own: one of `_NOISIEST`
    # In rounds: from 1 at the least traffic and the noisiest rate that the guard covers, where a
    # rule has the most chances to err, through 0 as planned, to −1 at the other extreme.
    strain: float = 1.0


class HardCases:
    def __init__(self, setting: Setting, base: Scenario, arms: int) -> None:
        self.base, terms = base, base.terms
        self._others = arms - terms.top - terms.control
        recorded = base.origin.noisiest_means
        self._noisiest = () if recorded is None else _NOISIEST[: 2 + terms.control]
        low, usual, high = np.quantile(np.concatenate(setting.instances(base)), [0.01, 0.5, 0.99])
        if recorded is not None and "group" in base.problem:  # its noise belongs to its means
            low, usual, high = np.quantile(recorded, [0, 0.5, 1])
        self._lowest, highest = base.origin.reward_limits or (-math.inf, math.inf)
        if highest < math.inf:  # a winner may lead the usual arm by the tolerance, with more noise
            high = max(high, usual + terms.tolerance)
        low, high = (min(max(x, self._lowest), highest) for x in (low, high))
        middle = (self._lowest + highest) / 2 if highest < math.inf else high
        noisiest = min(max(middle + terms.tolerance / 2, low), high)
        calmest = max(low, high, key=lambda level: abs(level - noisiest))
        self._levels = (noisiest, calmest if highest < math.inf else noisiest)
        rounds = terms.rounds if isinstance(base.distribution, Totals) else None
        has_rates = base.origin.plain_rewards == {"rewards": "bernoulli"}
        self._traffic = rounds.guard_traffic if rounds else 1.0
        self._rate = rounds.guard_rate if rounds and has_rates else 1.0
        self._is_wide = max(self._traffic, self._rate) > 1

    def required(self, guard: bool) -> Iterator[Scenario]:
        """Those that a study meets from its first trial on."""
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
        n = self._others
        shapes = [Shape(rest) for rest in (JUST_OVER, 0, 0.5, 1.25, 1.5, 2, 3, 5)]
        shapes += [Shape(rest, wrong=m) for m in (1, (n + 1) // 2) for rest in (2, 6)]
        shapes += [
            Shape(JUST_OVER, near=m, near_gap=gap)
            for m in (1, n // 2, n - 1)
            for gap in (0, 0.5, 0.999)
        ]
        shapes += [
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
            shapes += [dataclasses.replace(x, strain=s) for x in plain for s in (0.5, 0, -0.5)]
        return shapes

    def mutated(self, shape: Shape, rng: np.random.Generator) -> Shape:
        """A shape that differs a little, in one or two respects."""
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
        return dataclasses.replace(shape, **{key: changes[key] for key in chosen})

    def scenario(self, shape: Shape, role: Role = "guard") -> Scenario:
        """It must be solved, but its samples do not count."""
        base, terms, gaps = self.base, self.base.terms, self._gaps(shape)
        digits = 5 - math.floor(math.log10(terms.tolerance))
        level = float(np.interp(shape.calm, (0, 1), self._levels))
        level = round(self._strained(level, shape.strain), digits - 4)
        # An arm that is meant to be too poor must not be clipped to within the tolerance.
        level = max(level, self._lowest + min(max(gaps), JUST_OVER) * terms.tolerance)
        level = min(level, (base.origin.reward_limits or (0, math.inf))[1])
        seen = [max(level - gap * terms.tolerance, self._lowest) for gap in gaps]
        means = [round(oriented(mean, terms.direction), digits) for mean in seen]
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
        if not (self._is_wide and shape.strain):
            return dataclasses.replace(base.like(problem), name=name, weight=0.0, role=role)
        if (factor := self._traffic_at(shape.strain)) != 1:
            problem["traffic"] = float(f"{factor * problem.get('traffic', 1):.6g}")
            name += f", traffic × {factor:.2g}"
        return dataclasses.replace(
            base.like(problem),
            name=name,
            weight=0.0,
            role=role,
            as_planned=self.scenario(dataclasses.replace(shape, strain=0), role),
        )

    def _strained(self, level: float, strain: float) -> float:
        """The rarer outcome becomes more common, up to a half, where noise is greatest."""
        if self._rate == 1:
            return level
        rarer = min(min(level, 1 - level) * self._rate**strain, 0.5)
        return rarer if level < 0.5 else 1 - rarer

    def _traffic_at(self, strain: float) -> float:
        """A round keeps a sample for each arm."""
        source, rounds = self.base.distribution, self.base.terms.rounds
        assert rounds
        assert isinstance(source, Totals)
        least = source.arms / (source.traffic * rounds.total) if rounds.total else 0
        return float(max(self._traffic**-strain, least))

    def _place(self, arm: str, gaps: Sequence[float]) -> int:
        """From 1. The rival is the nearest of the arms that are too poor, or else the last."""
        best = 1 + self.base.terms.control
        poor = (k for k, gap in enumerate(gaps, 1) if k > best and gap > 1)
        return {"control": 1, "best": best}.get(arm) or next(poor, len(gaps))

    def _gaps(self, shape: Shape) -> list[float]:
        """The control's comes first."""
        terms, n = self.base.terms, self._others
        others = [shape.near_gap] * shape.near + [shape.wrong_gap] * shape.wrong + [shape.rest] * n
        control = [shape.control_gap] if terms.control else []
        return control + [0.0] * terms.top + sorted(others[:n])


def hard_cases(setting: Setting, scenarios: Sequence[Scenario]) -> list[HardCases]:
    """One for each of the file's scenarios that differs from the others in more than its means."""
    kinds: dict[str, tuple[Scenario, int]] = {}
    for s in (s for s in scenarios if s.role is None):
        source, beside = s.distribution, [s.problem.get(key) for key in _BESIDE_THE_MEANS]
        # Only plain rewards are known to be alike when their kind and their noise are.
        rewards = s.origin.plain_rewards or source.key
        for arms in (source.arms, source.fewest_arms):
            kind = [arms, rewards, f"{source.reward_deviation:.3g}", beside, s.max_samples]
            kinds.setdefault(repr(kind), (s, arms))
    return [HardCases(setting, base, arms) for base, arms in kinds.values()]


def _in_words(gaps: Sequence[float], best: float, tolerance: float, has_control: bool) -> str:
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
