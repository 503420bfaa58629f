"""What is said of rivals and defaults, for accounts whose figures are set here."""

import dataclasses

import pytest

import tuner
from tuner.api.study import describe
from tuner.views import briefing, comparison
from tuner.views.account import Compared, Measured


@pytest.fixture(scope="module")
def account(tuned):
    """Its winner takes 100 samples, and is right 96% of the time."""
    real = describe(tuned)
    return dataclasses.replace(real, subject=made_up(real, "winner", 100, 0.96), baselines=[])


def made_up(account, label, cost, accuracy, capped=0):
    figures = {"accuracy": accuracy, "accuracy_low": accuracy - 0.005, "runs": 1000}
    rows = [
        m | figures | {"mean_samples": cost, "capped": capped, "accuracy_high": accuracy + 0.005}
        for m in account.subject.measurements
    ]
    names = {"label": label, "algorithm": label, "cost": cost}
    return Measured(account.subject.point | figures | names, rows, [])


def with_rivals(account, *rivals):
    """Each is a label, a cost and an accuracy."""
    compared = [
        Compared(made_up(account, *rival), rival[1], 0.02, rival[2] > 0.95) for rival in rivals
    ]
    return dataclasses.replace(account, rivals=compared)


@pytest.mark.parametrize(
    ("rivals", "beginning"),
    [
        (
            [("dear", 400, 0.96), ("good", 200, 0.958), ("careless", 50, 0.7)],
            "Saving: 50% fewer samples than good, the best tuned rival (95% interval 48 to 52%): "
            "100 against 200 on average, right 96.0% against 95.8% of the time.",
        ),
        ([("twin", 102, 0.96)], "Level with twin"),
        ([("better", 80, 0.96)], "No saving against better"),
        ([("careless", 50, 0.7)], "No saving to measure against careless"),
    ],
)
def test_the_saving_is_against_the_best_rival_that_is_as_accurate(account, rivals, beginning):
    study = with_rivals(account, *rivals)
    (sentence,) = comparison.against_rivals(study)
    assert sentence.startswith(beginning)
    (figure,) = briefing.savings(study)
    assert all("right 96.0% against " in words for words in (sentence, figure.words))
    assert not any(rival[0] in figure.words for rival in rivals)
    assert len(comparison.tuned_lines(study)) == 1 + len(rivals)


def test_a_rival_that_cannot_be_as_bold_flatters_the_saving(account):
    (sentence,) = comparison.against_rivals(with_rivals(account, ("safe", 200, 0.999)))
    assert sentence.endswith("against 99.9% of the time. Part of that is accuracy given up.")


def test_a_cheaper_rival_comes_with_its_command(account):
    (warning,) = comparison.warnings(with_rivals(account, ("better one", 80, 0.96)))
    assert "--algorithm 'better one'" in warning


def test_the_even_split_is_told_although_another_rival_is_better(account):
    study = with_rivals(account, ("even_split", 400, 0.96), ("kn", 200, 0.96))
    first, second = comparison.against_rivals(study)
    assert first.startswith("Saving: 50% fewer samples than kn")
    assert second.startswith("Saving: 75% fewer samples than the best even split with the same")


def test_defaults_come_with_their_accuracy_or_did_not_finish(account):
    defaults = [("safe", 400, 0.999), ("stuck", 9000, 0, 1000), ("slow", 8000, 0.6, 390)]
    study = dataclasses.replace(account, baselines=[made_up(account, *d) for d in defaults])
    assert comparison.against_defaults(study) == (
        "Untuned: 75% fewer samples than safe, the cheapest default that passes: "
        "right 96.0% against 99.9% of the time."
    )
    assert [(x.accuracy, x.cost, x.remark) for x in comparison.untuned_lines(study)[1:]] == [
        ("", ">9,000", "did not finish"),
        ("60.00%", "8,000", "did not finish 39% of runs"),
    ]


def test_the_rivals_are_a_frame(study):
    (rival,) = study.rivals.itertuples()
    assert (rival.label, rival.is_level) == ("lil_ucb", True)
    assert rival.saving == pytest.approx(1 - study.best["cost"] / rival.cost)
    assert rival.saving_low < rival.saving < rival.saving_high


def test_only_asking_for_them_traces_the_other_fronts(study, tune):
    assert tune("front", study.path).status == 0
    with pytest.raises(tuner.InputError, match="tune front --all"):
        tuner.load_study(study.path).chart("fronts")


def test_a_rival_with_a_handful_of_runs_is_called_rough(account):
    measured = made_up(account, "slow", 9000, 1.0)
    rival = Compared(
        dataclasses.replace(measured, point=measured.point | {"runs": 14}), 9000, 0.1, True
    )
    (sentence,) = comparison.against_rivals(dataclasses.replace(account, rivals=[rival]))
    assert "only 14 runs" in sentence
