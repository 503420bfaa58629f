"""Notices test items that belong together, such as the questions about one document.

The scores within such a group are correlated, so intervals that treat its items as independent are
too narrow. `pick` and `check` use this module to ask the user whether a column holds such groups.
"""

from collections.abc import Sequence

from tuner.question import Question
from tuner.tables.reading import NO_COLUMN
from tuner.tables.vocabulary import suggests

_KINDS = (
    "document doc passage paragraph context article story conversation dialogue thread session "
    "patient repo repository cluster group"
)
# These are the patterns for `suggests`, in which = means that a column's whole name must match.
_NAMES = " ".join(f"={kind} ={kind}_id ={kind}_name" for kind in _KINDS.split())
# A column with fewer different values more likely names a variant of the test, such as with or
# without context.
_FEWEST_GROUPS = 3
# If the number of groups exceeds this share of the number of items, most items are alone in their
# group, so grouping hardly changes an interval.
_MOST_GROUPS = 0.9


def may_hold_groups(column: str) -> bool:
    """Return whether a column's name, such as `document_id`, suggests groups of items."""
    return suggests(column, _NAMES)


def ask_of_groups(option: str, column: str, labels: Sequence[str]) -> None:
    """Ask whether `column` holds groups, if the items' `labels` in it repeat enough to matter.

    `option` is the keyword with which the user answers.
    """
    if _FEWEST_GROUPS <= (count := len({*labels})) <= _MOST_GROUPS * len(labels):
        raise Question(
            f"The {len(labels):,} items have only {count:,} values of {column}. If new items will "
            "come with new values, those that share one are a group, and say less than as many "
            "separate items would.",
            [{option: column}, {option: NO_COLUMN}],
        )
