import itertools
import statistics
from pathlib import Path

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import tuner
from tuner.space import load_space

pytestmark = pytest.mark.filterwarnings("ignore::tuner.InputWarning")


def space_for(lines, **options):
    Path("pilot.csv").write_text("\n".join(lines) + "\n", encoding="utf-8")
    Path("space.yaml").write_text(tuner.init("pilot.csv", **options), encoding="utf-8")
    return load_space("space.yaml")


def every_shape(arms):
    """`arms` holds each one's rewards of 0 or 1."""

    def by_arm(header, cells):
        return [f"variant,{header}", *(f"{a},{cells(x, len(x), sum(x))}" for a, x in arms.items())]

    pulls = [(a, reward) for a, x in arms.items() for reward in x]
    yield (
        ["id,variant,paid", *(f"{k},{a},{['no', 'yes'][r]}" for k, (a, r) in enumerate(pulls))],
        {},
    )
    totals = by_arm("orders,users", lambda _, n, won: f"{won},{n}")
    yield totals, {}
    yield [*totals, f"Yhteensä,{sum(r for _, r in pulls)},{len(pulls)}"], {}
    yield by_arm("users,rate", lambda _, n, won: f"{n},{won / n:.2%}"), {}
    yield by_arm("n,mean,sd", lambda x, n, won: f"{n},{won / n},{statistics.stdev(x)}"), {}
    yield by_arm("n,mean,var", lambda x, n, won: f"{n},{won / n},{statistics.variance(x)}"), {}
    yield by_arm("0 stars,1 star", lambda _, n, won: f"{n - won},{won}"), {}
    columns = itertools.zip_longest(*arms.values(), fillvalue="")
    yield [",".join(arms), *(",".join(map(str, row)) for row in columns)], {}
    for cumulative, second in ((False, slice(3, None)), (True, slice(None))):
        days = enumerate((slice(3), second), 1)
        rows = (
            f"2024-05-0{k},{a},{len(x[s])},{sum(x[s])}" for k, s in days for a, x in arms.items()
        )
        yield ["date,variant,users,orders", *rows], {"cumulative": cumulative}


@settings(max_examples=3)
@given(st.lists(st.lists(st.integers(0, 1), min_size=5, max_size=30), min_size=2, max_size=4))
def test_one_experiment_in_every_shape_gives_the_same_means(rewards):
    assume(any(len(set(x)) > 1 for x in rewards))
    arms = dict(zip("ABCD", rewards, strict=False))
    for lines, options in every_shape(arms):
        means = space_for(lines, **options).scenarios[0].origin.population.means
        assert sorted(means) == pytest.approx(sorted(map(statistics.mean, rewards))), lines


def test_a_summary_keeps_its_counts_and_variances():
    space = space_for(["arm,n,mean,sd", "a,40000,7,2", "b,10000,8,4"], minimize=True)
    source = space.scenarios[0].origin
    assert source.population.means.tolist() == [1 - 8, 1 - 7]
    assert source.population.precisions == pytest.approx([10000 / 16, 40000 / 4], rel=1e-3)
    assert source.noise == pytest.approx(4, rel=1e-3)


@pytest.mark.parametrize(
    ("lines", "options", "tolerance"),
    [
        (["arm,no,yes", "a,9900,100", "b,9850,150"], {"counts": {"no": 0, "yes": 80}}, 0.2),
        (["arm,users,orders", "a,2000000,200000", "b,2000000,202000"], {}, 0.0005),
        (["arm,users,orders", "a,900000,45000", "b,900000,89000", "c,900000,90800"], {}, 0.001),
    ],
    ids=["sparse revenue", "a small lift", "a small lift beside a poor arm"],
)
def test_the_tolerance_is_half_the_gap_that_matters(lines, options, tolerance):
    assert space_for(lines, **options).context.tolerance == tolerance


def test_init_shows_the_table_the_tolerance_and_the_choice_of_promise(tune):
    Path("p.csv").write_text("arm,users,orders,note\na,1000,100,x\nb,1000,150,y\n")
    run = tune("init", "--from", "p.csv", "--tolerance", 0.05)
    assert "arm count mean noise b 1,000 0.15 0.357 a 1,000 0.1 0.3" in run.words
    for words in ("unused: note", "0.05 (40% of the mean)", "whatever the means", "--no-guard"):
        assert words in run.words
    unguarded = tune("init", "--from", "p.csv", "--tolerance", 0.05, "--no-guard", "--output", "-")
    assert unguarded.status == 2
    assert "any pick is correct" in unguarded.err
    assert "Try --tolerance 0.01" in unguarded.err
    assert "\nguard: true" in tune("init", "--output", "-").out


def test_a_name_cannot_break_out_of_a_comment():
    lines = ['arm,users,orders,"x\ndelta: 0.5"', '"a\ndelta: 0.5",90,9,', '"b\u2028seed: 4",90,19,']
    space = space_for(lines)
    assert (space.context.delta, space.seed) == (0.05, 0)


def test_the_fastest_arm_of_a_latency_pilot_wins(tune):
    times = {"slow": 300, "fast": 200}
    rows = [f"{arm},{ms + 15 * k}" for k in range(-4, 5) for arm, ms in times.items()]
    Path("p.csv").write_text("\n".join(["variant,latency_ms", *rows]))
    asked = tune("init", "--from", "p.csv", "--output", "-")
    assert (asked.status, "--minimize\n" in asked.err, "--maximize" in asked.err) == (2, True, True)
    assert "larger is better" in tune("init", "--from", "p.csv", "--maximize", "--output", "-").out
    quick = ["--one-at-a-time", "--no-guard", "--tolerance", 20]
    run = tune("init", "--from", "p.csv", "--minimize", *quick)
    assert ("fast 9 200 41.1 slow 9 300 41.1" in run.words, run.err) == (True, "")
    Path("space.yaml").write_text(Path("space.yaml").read_text().replace("20000}", "1000}"))
    assert tune("--space", "space.yaml", "--trials", 8, "--out", "study").status == 0
    assert tune("export", "study", "--output", "rule.json").status == 0
    experiment = tuner.Experiment("rule.json", "log.csv", arms=list(times))
    noise = itertools.cycle([-30, 0, 30])
    while pulls := experiment.ask(4):
        experiment.tell(pulls, [times[arm] + next(noise) for arm in pulls])
    assert (
        tune("next", "rule.json", "log.csv", "--arms", "slow,fast", "--json").json["best"] == "fast"
    )
