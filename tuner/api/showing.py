"""Prepares a `Decision`, the state of a real experiment, for the Python code that asked for it.

Inside the package, arms and test items are known by names, which are texts. A caller may have given
other objects, such as numbers or dicts, and gets those back.
"""

import functools
from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any

from tuner.decision import Decision
from tuner.views.live.page import notebook_html


def showable(decision: Decision) -> Decision:
    """Return the decision with the means to show itself as HTML in a notebook.

    The HTML is made from the decision as it is now, so call this before `with_names`.
    """
    return replace(decision, _html=functools.partial(notebook_html, decision))


def with_names(
    decision: Decision, arm: Callable[[Any], Any], item: Callable[[Any], Any]
) -> Decision:
    """Return the decision with the caller's own objects in place of the names of arms and items.

    `arm` and `item` each map a name to its object.
    """

    def key(name: Hashable) -> Any:
        """Return the arm's object as a key for a dict, or its name if the object is unhashable."""
        try:
            hash(arm(name))
        except TypeError:
            return name
        return arm(name)

    def cell(row: dict[str, Any]) -> dict[str, Any]:
        """Return a row about one arm and one item, with their objects in place of their names."""
        return row | {k: own(row[k]) for k, own in [("arm", arm), ("item", item)] if k in row}

    changes: dict[str, Any] = {
        **{
            k: arm(decision[k])
            for k in ("control", "reference", "leader")
            if decision[k] is not None
        },
        **{k: [*map(arm, decision[k])] for k in ("chosen", "tied", "shortlist")},
        **{k: [*map(cell, decision[k])] for k in ("missing", "failures")},
        **{k: {key(name): x for name, x in decision[k].items()} for k in ("pull", "share")},
        "estimates": [replace(row, arm=arm(row.arm)) for row in decision.estimates],
        "next_items": [*map(item, decision.next_items)],
    }
    return replace(decision, **changes)
