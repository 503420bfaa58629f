from collections import Counter
from pathlib import Path

import pytest
from scipy import stats

from tests.support import next_reward, start, true_means, write_space
from tuner import InputError, InputWarning
from tuner.space import load_space

LOG = "arm: variant, reward: score"
RATES = "arm: variant, successes: clicks, trials: views"
VOTES = "arm: variant, counts: {bad: 1, fair: 2, good: 3}"


def load(content, keys):
    Path("data.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_space(write_space(f"{{family: data, path: data.csv, uncertainty: false, {keys}}}"))


def means(content, keys):
    return load(content, keys).scenarios[0].distribution.population.means.tolist()


def test_the_three_shapes_of_the_same_data_are_the_same_scenario():
    spaces = [
        load("variant,score\nA,1\nB,0\nA,0\nB,1\nB,1\nB,1\n", LOG),
        load("variant,clicks,views\nB,3,4\nA,1,2\n", RATES),
        load("variant,no,yes\nx,1,1\ny,1,3\n", "arm: variant, counts: {no: 0, yes: 1}"),
    ]
    assert len({space.scenarios[0].distribution.key for space in spaces}) == 1
    assert spaces[0].context.sigma == 0.5


def test_rewards_are_resampled_in_proportion():
    """Chi-squared at the 0.1% level."""
    space = load("variant,bad,fair,good\nA,5,3,2\nB,0,1,9\n", VOTES)
    assert space.context.sigma == 1
    arms = start(space.scenarios[0], 0)
    a, b = arms.arm["true_mean"].argsort()
    assert arms.arm["true_mean"][[a, b]] == pytest.approx([1.7, 2.9])
    seen = Counter(next_reward(arms, a) for _ in range(5000))
    assert stats.chisquare([seen[1], seen[2], seen[3]], [2500, 1500, 1000]).pvalue > 0.001
    assert {next_reward(arms, b) for _ in range(500)} == {2, 3}


def test_each_run_draws_one_group():
    rows = "test,variant,clicks,views\nx,A,1,10\nx,B,2,10\ny,A,5,10\ny,B,6,10\ny,C,7,10\n"
    scenario = load(rows, f"{RATES}, group: test").scenarios[0]
    drawn = Counter(tuple(sorted(true_means(scenario, seed))) for seed in range(1000))
    assert set(drawn) == {(0.1, 0.2), (0.5, 0.6, 0.7)}
    assert drawn[0.1, 0.2] == pytest.approx(500, abs=64)  # four standard errors


def test_rows_of_one_arm_add_up():
    assert sorted(means("variant,clicks,views\nA,1,10\nB,5,10\nA,5,10\n", RATES)) == [0.3, 0.5]


def test_names_are_text():
    assert sorted(means("variant,score\nNA,1\n007,2\n7,3\nnull,4\n", LOG)) == [1, 2, 3, 4]


def test_the_path_starts_from_the_space_file(tmp_path):
    Path("inner").mkdir()
    Path("inner/data.csv").write_text("variant,score\nA,1\nB,0\n")
    for path in ("data.csv", tmp_path / "inner/data.csv"):
        problem = f"{{family: data, path: '{path}', {LOG}, uncertainty: false}}"
        space = load_space(write_space(problem, name="inner/space.yaml"))
        assert space.scenarios[0].problem["path"] == "data.csv"


@pytest.mark.parametrize(
    "content",
    [
        "variant,score\nA,1.5\nA,2\nB,0.25\n",
        "\ufeffvariant,score\r\nA,1.5\r\nA,2\r\nB,0.25",
        "variant,score\rA,1.5\rA,2\rB,0.25\r",
        "variant;score\nA;1,5\nA;2\nB;0,25\n",
        "sep=;\nvariant;score\nA;1.5\nA;2\nB;0.25\n",
        'variant,score\nA,"1,5"\nA,2\nB,"0,250"\n',
        "variant\tscore\nA\t1.5\nA\t2\nB\t.25\n",
        "Scores by variant, March\n\n Variant , SCORE \nA , 1.5\n,\n\nA,2.0\nB,2.5e-1\n,,\n",
        'note,variant,score,\n"two\nlines; a ""quote""",A,1.5,\n,A,2,\nx,B,0.25,\n',
    ],
)
def test_files_as_people_save_them(content):
    assert means(content, LOG) == [0.25, 1.75]


def test_counts_may_have_a_decimal_point():
    assert sorted(means("variant,clicks,views\nA,456.0,1000.0\nB,1,2\n", RATES)) == [0.456, 0.5]


@pytest.mark.parametrize(
    ("content", "keys", "message"),
    [
        ("variant,score\nA,1\nB,\n", LOG, "line 3, column score: is empty"),
        ("variant,score\nA,1\nB\n", LOG, "line 3, column score: is empty"),
        ("variant,score\nA,1\n,2\n", LOG, "line 3, column variant: is empty"),
        ('variant,score\n"A\nA",1\nB,n/a\n', LOG, "line 4, column score: 'n/a' is not a number"),
        ("variant,score\nA,1\nB,nan\n", LOG, "'nan' is not a number"),
        ("variant,score\nA,1\nB,1e999\n", LOG, "'1e999' is not a number"),
        ("variant,score\nA,1,5\nB,2\n", LOG, "line 2: more cells than the header's 2"),
        ('variant,score\n"A,1\nB,2\n', LOG, "line 2: unexpected end of data"),
        ("variant;score\nA;1,234\nB;2\n", LOG, "could be a fraction, or 1234"),
        ("variant;score\nA;1.234\nB;2,5\n", LOG, "could be a fraction, or 1234"),
        ("variant,clicks,views\nA,1,2.000\nB,1,5\n", RATES, "could be a fraction, or 2000"),
        ("variant,clicks,views\nA,1.5,2\nB,1,5\n", RATES, "1.5 is not a count"),
        ("variant,clicks,views\nA,-1,2\nB,1,5\n", RATES, "-1 is not a count"),
        ("variant,clicks,views\nA,1,2\nB,9,5\n", RATES, "line 3, column clicks: is larger than"),
        ("variant,clicks,views\nA,1,2\nB,0,0\n", RATES, "line 3, column variant: 'B' has no obs"),
        ("variant,clicks,views\nA,1,2\nB,1,5\nTotal,2,7\n", RATES, "sum of the other rows"),
        ("variant,score\nA,1\nA,2\n", LOG, "has 1 arm"),
        ("variant,score\nA,2\nB,2\n", LOG, "rewards are all equal"),
        ("variant,scores\nA,1\n", LOG, "no column 'score'. Did you mean scores?"),
        ("variant,score,Score\nA,1,2\n", LOG, "two columns are called 'score'"),
        ("variant,score\n", LOG, "no rows under its header"),
        ("", LOG, "is empty"),
        ("variant,score\né,1\n".encode("cp1252"), LOG, "not UTF-8"),
        ("variant,score\nA,1\nB,2\n", "arm: variant, successes: score", "needs exactly one of"),
        ("variant,score\nA,1\nB,2\n", "arm: score, reward: score", "one column for two"),
    ],
)
def test_bad_data_is_refused_with_its_cause(content, keys, message):
    with pytest.raises(InputError) as refusal:
        load(content, keys)
    assert message in str(refusal.value)
    assert str(refusal.value).startswith("space.yaml, line 1: problems[0]")


@pytest.mark.parametrize(
    "twin",
    [
        "Café noir",
        "café noir.",
        "cafe\u0301 noir",
        "café  noir",
        "<i>café</i> noir",
        "**café noir**",
        "café&nbsp;noir\u200b",
    ],
)
def test_names_that_look_alike_stay_apart_with_a_warning(twin):
    with pytest.warns(InputWarning, match="line 4, column variant: .* different from 'café noir'"):
        found = means(f"variant,score\ncafé noir,1\ntea,2\n{twin},3\n", LOG)
    assert sorted(found) == [1, 2, 3]


def test_one_row_without_a_name_is_an_arm_unless_it_is_a_sum():
    rows = "variant,clicks,views\nA,1,4\nB,2,4\n"
    assert means(rows + " ,3,4\n", RATES) == [0.25, 0.5, 0.75]
    with pytest.raises(InputError, match="looks like a sum"):
        means(rows + ",3,8\n", RATES)
    with pytest.raises(InputError, match="line 4, column variant: is empty"):
        means(rows + ",3,4\n,1,4\n", RATES)


def test_a_sum_by_another_name_stays_an_arm_with_a_warning_until_it_is_skipped():
    rows = "variant,clicks,views\nA,1,4\nB,2,4\nBoth,3,8\n"
    with pytest.warns(InputWarning, match="line 4, column variant: 'Both' counts as an arm"):
        assert means(rows, RATES) == [0.25, 0.375, 0.5]
    assert means(rows, f"{RATES}, skip: {{variant: [Both]}}") == [0.25, 0.5]


def test_growing_rows_are_added_up_with_a_warning_until_the_file_says_what_they_are():
    rows = "variant,clicks,views\nA,1,10\nB,2,10\nA,5,20\nB,10,20\n"
    with pytest.warns(InputWarning, match="cumulative: true"):
        assert means(rows, RATES) == pytest.approx([0.2, 0.4])
    assert means(rows, f"{RATES}, cumulative: false") == pytest.approx([0.2, 0.4])
    assert means(rows, f"{RATES}, cumulative: true") == [0.25, 0.5]


@pytest.mark.parametrize("keys", [RATES, "arm: variant, count: views, mean: clicks, sd: sd"])
def test_each_group_has_its_control(keys):
    rows = "y,B,7,10,1\ny,A,6,10,1\ny,C,5,10,1\nx,A,2,10,1\nx,B,1,10,1\n"
    Path("data.csv").write_text(f"test,variant,clicks,views,sd\n{rows}")

    def source(more, **settings):
        problem = f"{{family: data, path: data.csv, uncertainty: false, group: test, {keys}{more}}}"
        space = write_space(problem, "racing: {}", rounds="{total: 90}", tolerance=0.1, **settings)
        return load_space(space).scenarios[0].origin

    assert source(", control: A", control="true").population.controls.tolist() == [1, 3]
    with pytest.warns(InputWarning, match="without `control: true`"):
        assert source(", control: A").key == source("").key
    with pytest.raises(InputError, match="'C' is not one of the arms of 'x'"):
        source(", control: C", control="true")
