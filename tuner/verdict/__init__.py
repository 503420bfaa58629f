"""The facts that a study established, as plain frozen records.

A study searches for the cheapest rule that is accurate enough, and then certifies it. Its `Verdict`
holds everything that is shown of it. `tuner.study.describing` builds these records from what the
study stored, and `tuner.views` turns them into text and charts.
"""

from tuner.verdict.results import Case, Check, Comparison, Point
from tuner.verdict.stress import StressAxis, StressStep
from tuner.verdict.study import Definition, Goal, Origin, Outcome, Verdict, Vocabulary

__all__ = [
    "Case",
    "Check",
    "Comparison",
    "Definition",
    "Goal",
    "Origin",
    "Outcome",
    "Point",
    "StressAxis",
    "StressStep",
    "Verdict",
    "Vocabulary",
]
