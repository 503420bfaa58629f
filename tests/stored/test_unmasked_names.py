"""Logs of commit a672cc7, whose names show passwords and addresses. Never regenerate these files.

Each was written by its `job`: once whole, and once cut short at 20 calls.
"""

import shutil
from pathlib import Path

import pytest

import tuner

HERE = Path(__file__).parent / "a672cc7"
PROMPTS = ["The password is tulip7.", f"{'Be kind. ' * 9}Write to ada@example.com", "Be brief."]
ADDRESSES = [f"user{k}@example.com" for k in range(30)]


def score(prompt, address):
    return (ADDRESSES.index(address) * 7 + len(prompt)) % 10 < 8 - 2 * PROMPTS.index(prompt)


def job(name, log, score=score, **options):
    options |= {"log": log, "progress": False}
    by_key = dict(zip(ADDRESSES, ADDRESSES, strict=True))
    if name == "check":
        return tuner.check(PROMPTS[2], PROMPTS[0], by_key, score, **options)
    if name == "keys":
        arms = dict(zip(["a@example.com", "b@example.com", "c"], PROMPTS, strict=True))
        return tuner.pick(arms, by_key, score, **options)
    return tuner.pick(PROMPTS, ADDRESSES, score, **options)


@pytest.mark.parametrize("name", ["lists", "keys", "check"])
def test_a_log_goes_on_with_the_very_calls_that_it_lacks(name):
    shutil.copytree(HERE, ".", dirs_exist_ok=True)
    whole = job(name, f"{name}.csv", pytest.fail)
    assert whole.samples_used == whole.samples_logged > 20
    resumed = job(name, f"{name}_cut.csv")
    assert (resumed.calls, resumed.estimates) == (whole.samples_used - 20, whole.estimates)
    assert job(name, f"{name}_cut.csv", pytest.fail).estimates == whole.estimates
    assert tuner.pick_from_logs(f"{name}_cut.csv").samples_logged == whole.samples_logged
