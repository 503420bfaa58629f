"""This module draws the instance of a simulated run in rounds, and writes it into the run's feed.

An instance is the arms' true means, which arm is the control, and for shared items the table of
scores. That table is either recorded by the user, resampled from a recorded one, or made up. Arms
on shared items are also called candidates. A `Recipe` is a scenario in the form that compiled code
can read, and the feed (see `feed.py`) supplies the run's samples. Without shared items, the feed
draws totals: a count, a mean and a variance for each arm in each round.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numba
import numpy as np

from tuner.core.arrays import Floats, Records
from tuner.core.compiling import called, entry_point, inlined
from tuner.core.rewards import BERNOULLI, GAUSSIAN
from tuner.core.standings import NOBODY
from tuner.core.streams import Key, normal, uniform, word
from tuner.problems.direction import oriented
from tuner.problems.instances import LISTED, Population, draw_instance
from tuner.problems.shared_items import SharedItems
from tuner.problems.totals import Totals
from tuner.problems.variation import vary_instance
from tuner.sampling.rounds.feed import BINNED, FEED_TYPE, ITEMS, NORMAL, RATES, Feed, new_feed


class Recipe(NamedTuple):
    """What is needed to draw a scenario's instances. The fields with defaults are for items."""

    # This says how the arms' true means are drawn. On shared items, it lists the mean scores of the
    # recorded candidates.
    population: Population
    has_control: bool
    drawn: int = 0  # A run draws this many candidates.
    recorded: Floats = np.zeros(
        (0, 0)
    )  # If this is not empty, each run resamples its table from it.
    shuffle: float = 0.0  # This share of the resampled scores comes from a random other item.
    # For a made-up table, this holds the candidates' average rate of passing an item, the standard
    # deviation of their rates, and the correlation of two candidates' scores.
    made_up: Floats = np.zeros(0)
    means: Floats = np.zeros(0)  # If this is not empty, it replaces the candidates' own means.
    table: Floats = np.zeros((0, 0))  # This has a run's scores, before `_open_gaps` lowers any.
    # `_open_gaps` lowers no score below this. If it is NaN, no scores are lowered.
    least: float = math.nan


RECIPE_TYPE = numba.typeof(Recipe(Population.of(LISTED, [2]), False))


def prepared(source: Totals | SharedItems) -> tuple[Recipe, Feed]:
    """Return a recipe and a feed for `source`. Runs write to both, so threads cannot share them."""
    terms, none, no_table = source.terms, np.zeros(0), np.zeros((0, 0))
    if isinstance(source, Totals):
        single = source.single
        feed = new_feed(
            {GAUSSIAN: NORMAL, BERNOULLI: RATES}.get(single.rewards, BINNED),
            single.room,
            noise=float(single.noise),
            noise_factors=single.noise_factors,
            stretch=float(single.stretch or 1),
            zero=oriented(0.0, terms.direction),
            drift=np.array(source.drift),
            bins=source.bins,
        )
        return Recipe(single.population, terms.control), feed

    table, vary, means = source.table, source.vary, source.vary.listed(terms.direction)
    control = (source.control or 0) if terms.control and len(means) else source.control
    population = Population.of(LISTED, [len(table)], means=source.means)._replace(
        controls=np.array([] if control is None else [control], np.int64),
        changes=vary.packed(terms.direction, None) if vary.model_fields_set else none,
    )
    drawn = min(len(means), len(table) or len(means)) or source.drawn
    is_as_recorded = source.items == table.shape[1] and not source.shuffle
    own = table if is_as_recorded else np.zeros((len(table) or drawn, source.items))
    is_lowered = len(means) > 0 and table.size > 0
    feed = new_feed(
        ITEMS,
        max(source.arms, len(means), len(table), drawn),
        stretch=float(vary.noise),
        table=np.zeros((source.arms, source.items)) if is_lowered else own,
        item_order=np.zeros(max(source.items, table.shape[1]), np.int64),
    )
    made_up = none if table.size else np.array([source.accuracy, source.spread, source.correlation])
    recorded = no_table if is_as_recorded else table
    least = float(table.min()) if is_lowered else math.nan
    recipe = Recipe(
        population, terms.control, drawn, recorded, source.shuffle, made_up, means, own, least
    )
    return recipe, feed


Draw = Callable[[Recipe, Feed, Key], tuple[int, int]]
"""A draw fills in the feed for one run, and returns the number of arms and the control's index."""
DRAW_SIGNATURE = numba.types.UniTuple(numba.int64, 2)(RECIPE_TYPE, FEED_TYPE, numba.uint64)


def compiled_draw(feed: Feed) -> Draw:
    """Return the compiled `Draw` function for this kind of feed.

    It is passed to the simulation loops as an argument, so that a study compiles only the kind that
    it needs.
    """
    return entry_point(_draw_items if feed.law == ITEMS else _draw_totals, DRAW_SIGNATURE)


def _draw_items(recipe: Recipe, feed: Feed, key: Key) -> tuple[int, int]:
    return _shuffled(recipe, feed, _draw_candidates(recipe, feed, word(key, 0)), key)


def _draw_totals(recipe: Recipe, feed: Feed, key: Key) -> tuple[int, int]:
    feed.start[0] = int(uniform(word(key, 1), 0) * len(feed.drift))
    return _shuffled(recipe, feed, draw_instance(recipe.population, word(key, 0), feed.arm), key)


@called
def _shuffled(recipe: Recipe, feed: Feed, n: int, key: Key) -> tuple[int, int]:
    """Choose the control, shuffle the `n` arms, and return `n` and the control's new index."""
    arm, population = feed.arm, recipe.population
    # The control is a random arm, unless the population says which recorded arms are controls.
    control = int(uniform(word(key, 1), 1) * n) if recipe.has_control else NOBODY
    for i in range(n - 1, -1, -1):
        for source in population.controls:
            control = i if arm[i]["source"] == source else control
    # Rules break ties by the lowest index, so without a shuffle they would favour the first arm
    # listed.
    for i in range(n):
        j = int(uniform(word(key, 2), i) * (i + 1))
        _swap(arm, i, j)
        control = j if control == i else i if control == j else control
        arm[i]["key"], arm[i]["count"], arm[i]["total"] = word(key, 3 + i), 0, 0.0
    return n, control


@called
def _draw_candidates(recipe: Recipe, feed: Feed, key: Key) -> int:
    """Draw a run's candidates and their scores on shared items, and return their number."""
    arm, population, n = feed.arm, recipe.population, recipe.drawn
    items, candidates = recipe.table.shape[1], len(population.means) or n
    # Pick n of the candidates at random. Any control is always among them, and comes first.
    for i in range(candidates):
        arm[i]["source"] = i
    for control in population.controls:
        _swap(arm, 0, control)
    for i in range(len(population.controls), n):
        _swap(arm, i, i + int(uniform(word(key, 0), i) * (candidates - i)))

    _shuffle_items(feed, recipe.recorded.shape[1] or items, word(key, 1))
    for i in range(n):
        source = arm[i]["source"]
        if len(recipe.made_up):
            arm[i]["true_mean"] = _make_up(recipe, recipe.table[source], i, word(key, 2)) / items
            continue
        if len(recipe.recorded):
            _resample(recipe, feed, source, word(key, 2))
        arm[i]["true_mean"] = _own_mean(recipe, source)
    if len(recipe.made_up) or len(recipe.recorded):
        # A table that was made for this run has its items in random order already.
        for k in range(items):
            feed.item_order[k] = k

    # Any means in `recipe.means` replace the drawn ones, and each makes one arm. If there are more
    # of them than candidates, the extra arms reuse the scores of the candidates other than the
    # first.
    for i in range(len(recipe.means)):
        arm[i]["true_mean"], arm[i]["source"] = (
            recipe.means[i],
            arm[i if i < n else 1 + i % (n - 1)]["source"],
        )
    n = len(recipe.means) or n
    if len(population.changes):
        n = vary_instance(population.changes, population.controls, word(key, 3), arm, n)
    for i in range(n):
        arm[i]["row"], arm[i]["offset"] = arm[i]["source"], 0.0
        if len(population.changes):
            own = _own_mean(recipe, arm[i]["source"])
            arm[i]["offset"] = arm[i]["true_mean"] - feed.stretch * own
    if not math.isnan(recipe.least):
        _open_gaps(recipe, feed, n)
        # Without a new order, the items whose scores were lowered would come first in the run.
        _shuffle_items(feed, items, word(key, 4))
    return n


@called
def _open_gaps(recipe: Recipe, feed: Feed, n: int) -> None:
    """Give each arm its gap to the best mean, by lowering its scores on as few items as possible.

    That is how real gaps come about: a worse prompt fails on a few more items. A gap that was
    subtracted from every score would show on each single item, and so be far too easy to detect.
    """
    best = -math.inf
    for i in range(n):
        best = max(best, feed.arm[i]["true_mean"])
    for i in range(n):
        arm, scores = feed.arm[i], feed.table[i]
        own, gap = recipe.table[arm["source"]], (best - arm["true_mean"]) / feed.stretch
        left = gap * len(scores)
        for item in range(len(scores)):
            scores[item] = own[item]
        for item in feed.item_order[: len(scores)]:
            if not left:
                break
            loss = min(own[item] - recipe.least, left)
            scores[item], left = own[item] - loss, left - loss
        arm["row"] = i
        # The arm's `offset` is added to all its scores, and until now it produced the whole gap.
        # The part of the gap that the lowered scores now produce is removed from it.
        arm["offset"] += feed.stretch * (gap - left / len(scores))


@inlined
def _own_mean(recipe: Recipe, source: int) -> float:
    """Return a candidate's mean score on this run's items, before any change to its mean."""
    if not (len(recipe.made_up) or len(recipe.recorded)):
        return float(recipe.population.means[source])
    return float(recipe.table[source].sum() / recipe.table.shape[1])


@inlined
def _shuffle_items(feed: Feed, items: int, key: Key) -> None:
    """Write a random permutation of this many `items` into `feed.item_order`."""
    order = feed.item_order
    for k in range(items):
        j = np.uint64(int(uniform(key, k) * (k + 1)))
        order[k] = order[j]
        order[j] = k


@called
def _make_up(recipe: Recipe, scores: Floats, i: int, key: Key) -> int:
    """Fill in made-up scores of 0 or 1 for candidate `i`, and return their sum.

    A candidate passes an item if a uniform draw is below its rate. With the chance √correlation it
    uses a draw that all candidates share, so the chance that two given candidates both use the
    shared draw is `correlation`.
    """
    accuracy, spread, correlation = recipe.made_up
    rate = recipe.means[i] if len(recipe.means) else accuracy + spread * normal(word(key, 0), i)
    shared, own, chance = word(key, 1), word(key, 2 + i), correlation**0.5
    right = 0
    for k in range(len(scores)):
        # If `draw` is below `chance`, the shared draw is used. If not, `draw` is uniform from
        # `chance` to 1, and so can be rescaled to serve as the candidate's own draw.
        draw = uniform(own, k)
        if_shared, if_own = uniform(shared, k) < rate, draw - chance < rate * (1 - chance)
        scores[k] = is_right = if_shared if draw < chance else if_own
        right += is_right
    return right


@called
def _resample(recipe: Recipe, feed: Feed, source: int, key: Key) -> None:
    """Fill in a candidate's scores for this run, from its recorded ones.

    If the run has more items than were recorded, they are drawn with replacement.
    """
    recorded, scores = recipe.recorded[source], recipe.table[source]
    is_more, own = len(scores) > len(recorded), word(key, 1 + source)
    for k in range(len(scores)):
        item = int(uniform(word(key, 0), k) * len(recorded)) if is_more else feed.item_order[k]
        if uniform(own, 2 * k) < recipe.shuffle:
            item = int(uniform(own, 2 * k + 1) * len(recorded))
        scores[k] = recorded[item]


@inlined
def _swap(arm: Records, i: int, j: int) -> None:
    arm[i]["true_mean"], arm[j]["true_mean"] = arm[j]["true_mean"], arm[i]["true_mean"]
    arm[i]["source"], arm[j]["source"] = arm[j]["source"], arm[i]["source"]
    arm[i]["row"], arm[j]["row"] = arm[j]["row"], arm[i]["row"]
    arm[i]["offset"], arm[j]["offset"] = arm[j]["offset"], arm[i]["offset"]
