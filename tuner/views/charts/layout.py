"""A study's charts come in two widths: for a page, and `narrow` for a phone."""

from typing import Any

from tuner.views.charts import common
from tuner.views.charts.common import Chart

_WIDE, _NARROW = 600, 290


def alone(chart: Any, height: int, narrow: bool) -> Chart:
    styled: Any = common.styled(chart.properties(width=_NARROW if narrow else _WIDE, height=height))
    if narrow:
        styled.config.legend.orient, styled.config.legend.direction = "bottom", "vertical"
    result: Chart = styled
    return result


def pair(left: Any, right: Any, narrow: bool) -> Any:
    """Side by side, or one above the other."""
    left, right = (panel.properties(width=200 if narrow else 270) for panel in (left, right))
    return left & right if narrow else left | right
