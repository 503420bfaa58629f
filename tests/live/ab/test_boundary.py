import numpy as np
import pytest

from tuner.algorithms.rounds import racing
from tuner.live.totals.boundary import Boundary
from tuner.live.totals.options import Size
from tuner.space import daily_rules


@pytest.mark.parametrize("head_start", [0, 0.3, 1])
def test_a_head_start_splits_the_tolerance_as_in_the_simulated_rule(head_start):
    parameters = daily_rules.shipped(2, 0.05, True)["parameters"] | {"head_start": head_start}
    squared_error = np.array([0.5])
    low, high = Boundary(parameters, Size(0.01, False)).ends(squared_error, is_control=True)
    assert head_start - low == pytest.approx(
        racing.boundary(parameters, squared_error, head_start, 1, 2)
    )
    assert high - head_start == pytest.approx(
        racing.boundary(parameters, squared_error, 1 - head_start, 1, 2)
    )
