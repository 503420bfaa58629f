"""What a problem takes from the rest of its space file."""

from dataclasses import dataclass
from pathlib import Path

from tuner.problems.direction import Direction


@dataclass(frozen=True)
class Terms:
    folder: Path = Path()  # where paths start
    tolerance: float = 0.0
    direction: Direction = "maximize"
    control: bool = False  # whether one arm is the incumbent
    top: int = 1  # how many arms an answer has
