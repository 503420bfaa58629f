"""What is said of stored studies, some with figures that are set here."""

import dataclasses
import html
import re
import shutil
from pathlib import Path

import pytest

import tuner
from tests.support import HOSTILE_NAME, ROOT
from tuner.algorithms import configure
from tuner.algorithms.parameters import Context
from tuner.algorithms.rounds.challenge import CHALLENGE
from tuner.api.study import describe
from tuner.simulation.tally import Tally
from tuner.space.loading import load_space
from tuner.study.result import Candidate, Result
from tuner.study.store.record import Rival
from tuner.views import tables
from tuner.views.widening import wider_space
from tuner.views.wording import Wording

STORED = ROOT / "tests/stored/7a682f6"


def stored(name):
    return tuner.load_study(STORED / name / "study")


def said(verdict, label):
    return [str(x) for x in Wording(verdict).answer() if x.label == label]


def made_up(label, cost, accuracy, capped=0, runs=1000):
    tally = Tally(runs, accuracy * runs, capped, cost, 0, cost, cost)
    return Result(Candidate(label, label, {}, {}), {0: tally}, cost)


def with_winner(study, winner):
    attempts = study._record.attempts
    attempts[-1] = dataclasses.replace(attempts[-1], passed=[winner], reach=None)
    return study


def against(rivals=(), defaults=(), cost=100):
    """A winner that is right 96% of the time. Each other is a label, a cost and an accuracy."""
    study = with_winner(stored("pulls"), made_up("winner", cost, 0.96))
    tuned = [Rival(made_up(*rival), rival[1], 0.02, rival[2] > 0.95) for rival in rivals]
    study._record.ending = dataclasses.replace(study._record.ending, rivals=tuned)
    study._record.baselines = [made_up(*default) for default in defaults]
    return describe(study)


def definition(study):
    return describe(study).definition


@pytest.mark.parametrize(
    ("rivals", "words"),
    [
        (
            [("dear", 400, 0.96), ("good", 200, 0.958), ("careless", 50, 0.7)],
            "50% fewer samples than the rival rule good, tuned in the same way "
            "(95% interval 48 to 52%): 100 against 200, right 96.0% against 95.8% of the time.",
        ),
        ([("twin", 102, 0.96), ("kin", 99, 0.96)], "Level with the rival rule kin and"),
        ([("better", 80, 0.96)], "None: the rival rule better looks cheaper, but is not"),
        ([("careless", 50, 0.7)], "Unknown: the rival rule careless was right only 70.0%"),
        ([("safe", 200, 0.999)], "99.9% of the time. Part of that is accuracy given up."),
        ([("slow", 9000, 1.0, 0, 14)], "only 14 runs"),
    ],
)
def test_the_saving_is_against_the_best_rival_that_is_as_accurate(rivals, words):
    (sentence,) = said(verdict := against(rivals), "Saving")
    assert words in sentence
    assert len(tables.comparisons(verdict).rows) == 1 + len(rivals)


def test_a_cheaper_rival_comes_with_its_command():
    verdict = against([("better one", 80, 0.96)])
    assert Wording(verdict).next_command.endswith("--algorithm 'better one'")


def test_the_even_split_is_told_although_another_rival_is_better():
    first, second = said(against([("even_split", 400, 0.96), ("kn", 200, 0.96)]), "Saving")
    assert first.startswith("50% fewer samples than the rival rule kn")
    assert second.startswith("75% fewer samples than the best even split")


def test_defaults_come_with_their_accuracy_or_did_not_finish():
    defaults = [("safe", 400, 0.999), ("stuck", 9000, 0, 1000), ("slow", 8000, 0.6, 390)]
    verdict = against(defaults=defaults)
    assert said(verdict, "Saving") == [
        "75% fewer samples than untuned safe, the cheapest default that passes: "
        "100 against 400, right 96.0% against 99.9% of the time."
    ]
    assert [[*row.values()][2:] for row in tables.comparisons(verdict).rows[2:]] == [
        ["", ">9,000", "did not finish"],
        ["60.0%", "8,000", "did not finish 39% of runs"],
    ]


@pytest.mark.parametrize(("cost", "is_told"), [(1.04, False), (1.2, True)])
def test_a_loss_is_told_only_if_its_figures_show_it(cost, is_told):
    notes = Wording(against(defaults=[("racing", 1, 0.99)], cost=cost)).notes()
    assert ("costs more than untuned racing" in " ".join(notes)) == is_told


def test_next_to_no_saving_is_none():
    (sentence,) = said(against(defaults=[("racing", 100.4, 0.99)]), "Saving")
    assert sentence.startswith("None on untuned racing")


def test_the_nearest_doubt_comes_before_a_distant_break():
    assert said(describe(stored("daily_pilot")), "Limit") == [
        "With 20 arms it may fall short: right in 93.7% of 800 runs. "
        "With 400 arms it does not finish within `max_samples`."
    ]


def test_every_step_of_a_stress_test_has_plain_words():
    wordings = [Wording(describe(stored(name))) for name in ("days", "items")]
    steps = {w.change(s) for w in wordings for x in w.verdict.stress for s in x.steps}
    assert not any(re.search("[×÷]|rival gap| in 7 at", words) for words in steps)
    assert {"400 candidates", "25% more noise", "all means at 20% on 2 days in 7"} <= steps


def test_the_plan_covers_a_test_in_which_nothing_differs():
    study = stored("days")
    record = study._record
    label, tallies = record.scenarios[1], record.winner.tallies
    tallies[1] = dataclasses.replace(tallies[1], p95_rounds=30)
    assert said(describe(study), "Cost") == ["5.0 days on average, at 3,000 samples a day."]
    plan = "days will do in 95% of runs at 3,000 a day"
    assert said(describe(study), "Plan") == [f"30 {plan}, even if nothing differs."]
    label.coverage["traffic"] = 1000
    assert said(describe(study), "Plan") == [f"11 {plan}."]
    planned = dataclasses.replace(label, coverage={"traffic": 3000})
    record.ending.no_difference.append((planned, dataclasses.replace(tallies[1], p95_rounds=17)))
    assert said(describe(study), "Plan") == [f"17 {plan}, even if nothing differs."]


@pytest.mark.parametrize(
    ("runs", "proven_for", "words"),
    [(800, None, "may fall short"), (15, None, "not seen to fall short"), (800, (0, 1), "proof")],
)
def test_noise_in_the_stress_test_is_no_limit(runs, proven_for, words, monkeypatch):
    study = stored("items")
    rows = study._record.ending.stress
    start, step = rows[:2]
    doubtful = {"change": "x", "verdict": "may break", "runs": runs, "accuracy": 0.933, "capped": 0}
    rows[:] = [start, step | {"verdict": "holds"}, step | doubtful]
    monkeypatch.setattr(study._record, "proven_for", lambda _: proven_for)
    verdict = describe(study)
    (limit,) = said(verdict, "Limit")
    assert words in limit


@pytest.mark.parametrize(("delta", "is_proven"), [(0.05, True), (0.06, False)])
def test_a_proof_is_claimed_only_where_it_reaches_the_target(delta, is_proven):
    study = stored("items")
    given = configure(CHALLENGE, {"delta": delta}, Context(0.05, 0.5, 0.03)).parameters
    candidate = Candidate("challenge", "challenge", given, {})
    with_winner(study, dataclasses.replace(study._record.winner, candidate=candidate))
    assert "control" not in " ".join(definition(study).steps)
    headline = Wording(describe(study)).headline
    assert ("proven for any table of scores from 0 to 1" in headline) == is_proven


def test_a_rules_steps_name_their_parameters_and_only_this_studys_cases():
    days, items = definition(stored("days")), definition(stored("items"))
    assert "`gap_scale`" in days.steps[1]
    assert ["control" in " ".join(x.steps) for x in (days, items)] == [True, False]
    assert ("shared items" in days.notation, "totals" in items.notation) == (False, False)


def test_a_rule_that_was_measured_twice_has_one_set_of_figures():
    """The winner of this study is a default."""
    rows = {row["Rule"]: row for row in tables.comparisons(describe(stored("days"))).rows}
    for column in ("Accuracy", "Days"):
        assert rows["racing"][column] == rows["untuned racing"][column]


@pytest.mark.parametrize(("name", "unit"), [("days", "days"), ("items", "calls")])
def test_screens_are_short_and_in_the_users_unit(name, unit, tune):
    again = ["--space", "space.yaml", "--out", "study"]
    for words, most in ((again, 13), ([*again, "--verbose"], 60), (["front", "study"], 60)):
        shutil.copytree(STORED / name, ".", dirs_exist_ok=True)
        run = tune(*words)
        assert len(run.out.splitlines()) <= most
        assert unit in run.out
        assert not re.search(r"(?i)(?<!3,000 )samples| $", run.out, re.M)


@pytest.mark.parametrize("words", [["algorithms"], ["--help"], ["next", "--help"]])
def test_no_line_ends_in_spaces(words, tune):
    assert not re.search(" $", tune(*words).out, re.M)


@pytest.mark.parametrize("name", ["days", "items", "daily_pilot", "pulls_pilot"])
def test_the_wider_space_loads_and_has_the_problems_that_fell_short(name):
    shutil.copytree(STORED / name, ".", dirs_exist_ok=True)
    verdict = describe(tuner.load_study("study"))
    Path("wider.yaml").write_text(wider_space(verdict).text, "utf-8")
    old, new = (load_space(Path(file)).scenarios for file in ("space.yaml", "wider.yaml"))
    assert len(new) == len(old) + sum(len(axis.falls) for axis in verdict.stress)


def test_the_rivals_are_a_frame(study):
    (rival,) = study.rivals.itertuples()
    assert (rival.label, rival.is_level) == ("lil_ucb", rival.saving_low <= 0 <= rival.saving_high)
    assert rival.saving == pytest.approx(1 - study.best["cost"] / rival.cost)
    assert rival.saving_low < rival.saving < rival.saving_high


def test_a_rival_is_level_only_if_the_savings_interval_includes_0():
    study = with_winner(stored("pulls"), made_up("winner", 100, 0.96))
    costs = {"cheaper": 80, "twin": 102, "dear": 270, "careless": 100}
    rivals = [
        Rival(made_up(x, cost, 0.96), cost, 0.02, x != "careless") for x, cost in costs.items()
    ]
    study._record.ending = dataclasses.replace(study._record.ending, rivals=rivals)
    assert study.rivals.query("is_level").label.tolist() == ["twin"]


def test_a_study_shows_its_answer_at_the_prompt_and_in_a_notebook(study):
    headline = Wording(study.verdict).headline
    assert repr(study).startswith(f"{headline}\nRight: ")
    assert headline in study._repr_html_()
    hostile = with_winner(stored("days"), made_up(HOSTILE_NAME, 100, 0.96))
    hostile._record.attempts[-1].passed[0].tallies.update(stored("days")._record.winner.tallies)
    assert HOSTILE_NAME in html.unescape(page := hostile._repr_html_())
    assert "<img" not in page


def test_the_verdict_agrees_with_the_frames(study):
    verdict = study.verdict
    assert isinstance(verdict, tuner.Verdict)
    assert (verdict.outcome, verdict.rule.cost) == ("certified", study.best["cost"])
    assert [point.accuracy for point in verdict.front] == study.front.accuracy.tolist()
    assert [rival.saving for rival in verdict.rivals] == study.rivals.saving.tolist()
    assert sum(row["cost"] for row in verdict.importance) == pytest.approx(1)
    assert len(verdict.history) == verdict.trials == len(study.trials)


def test_only_asking_for_them_traces_the_other_fronts(study, tune):
    assert tune("front", study.path).status == 0
    with pytest.raises(tuner.InputError, match="all=True"):
        tuner.load_study(study.path).chart("fronts")


def test_a_whole_sentence_says_what_counts_as_right():
    verdict = describe(stored("pulls"))
    goal = dataclasses.replace(verdict.goal, arms=[2, 10], tolerance=0)
    assert said(dataclasses.replace(verdict, goal=goal), "Right") == [
        "A run is right if it picks the best of its 2 to 10 options (arms)."
    ]
