"""The README and the guides run as written, and print what they show.

A `text` block shows the output of the block before it, where a line of … stands for any lines.
A comment after a call of `print` shows that call's output. A study whose summary is shown runs at
its full size. The other studies get few trials and runs, to keep these tests quick.
"""

import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer

import tuner
from tests.support import ROOT
from tuner.cli.app import app
from tuner.space import load_space

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("studies/chapter4/*.md")]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.M | re.S)
COMMANDS = typer.main.get_command(app).commands


@pytest.fixture
def _with_a_brief_stress_test():
    """Turns off the fixture of this name, since a summary's Limit line needs the real test."""


def blocks_of(page):
    return FENCED.findall((ROOT / page).read_text("utf-8"))


def words_of(text):
    """Drop line breaks, padding and a table's rules, which depend on the terminal's width."""
    return " ".join(re.findall(r"[^\s─]+", text))


def shows(block, printed):
    parts = [re.escape(words_of(part)) for part in re.split(r"(?m)^…$", block)]
    return re.fullmatch(".*".join(parts), words_of(printed)) is not None


def shrink(space):
    text = re.sub(r"(?m)^(certify|trials):.*", "", space.read_text("utf-8"))
    space.write_text(f"{text}trials: 6\ncertify: {{runs: 500}}\n", "utf-8")


@pytest.fixture
def follow(tune, capsys, monkeypatch):
    """Runs a page's blocks in order, and checks all the output that the page shows."""
    monkeypatch.setenv("COLUMNS", "100")
    shutil.copytree(ROOT / "docs/examples", "docs/examples")

    def run_command(line, is_shown):
        program, *words = shlex.split(line, comments=True)
        if program == "python":
            return subprocess.check_output([sys.executable, *words], text=True)
        if program != "tune":  # `make tune` runs the README's next command, and `make test` this.
            assert [program, *words] in (["make", "tune"], ["make", "test"])
            return ""
        if words[0] == "--space" and not is_shown:
            shrink(Path(words[1]))
        finished = tune(*words)
        assert finished.status == 0, f"{line}\n{finished.out}{finished.err}"
        assert all(Path(file).exists() for file in re.findall(r"--(?:output|report) (\S+)", line))
        return finished.out

    def run_script(script):
        exec(script, {})
        out, err = capsys.readouterr()
        assert out.splitlines() == re.findall(r"(?m)^print\(.*\)  # (.*)", script)
        return err

    def run(page, compare=shows):
        blocks, printed, wrong = blocks_of(page), "", []
        for (language, block), (following, _) in zip(blocks, [*blocks[1:], ("", "")], strict=True):
            if language == "sh":
                printed = "".join(run_command(x, following == "text") for x in block.splitlines())
            elif language == "python":
                printed = run_script(block)
            elif language == "text":
                wrong += [] if compare(block, printed) else [f"SHOWN\n{block}PRINTED\n{printed}"]
            else:
                assert language == "csv", "nothing would check this block"
                assert any(x.read_text().startswith(block) for x in Path().glob("docs/*/*.csv"))
        assert not wrong, "\n".join(wrong)

    return run


def stored(path):
    return json.loads(Path(path).read_text("utf-8"))


def test_a_shown_block_must_match_in_every_word_but_its_gaps():
    printed = "Cost:  105 samples\nSaving: 30% fewer\nLimit: none\n"
    assert shows("Cost: 105\nsamples\n…\nLimit: none\n", printed)
    assert not shows("Cost: 105 samples\n", printed)
    assert not shows("…\nSaving: 31% fewer\n…\n", printed)


def test_the_readme(follow):
    shutil.rmtree("docs")  # A wheel has no examples.
    follow("README.md")


@pytest.mark.parametrize(
    "page", ["tuning", "simulator", pytest.param("thesis", marks=pytest.mark.slow)]
)
def test_a_guide_to_studies(follow, page):
    follow(f"docs/{page}.md")


def test_the_guide_to_the_thesis_on_its_easiest_problem(follow):
    """The whole study takes minutes, so only the slow test above compares its figures."""
    space = (ROOT / "search_spaces/thesis.yaml").read_text("utf-8")
    easiest = "problems: [{family: difficulty, arms: 10, difficulty: 2, sigma: 0.25}]\n"
    Path("thesis.yaml").write_text(re.sub(r"problems:\n(  - .*\n)+", easiest, space), "utf-8")
    shrink(Path("thesis.yaml"))

    def begins_alike(block, printed):
        shown, own = (re.findall(r"[A-Za-z]+", text)[:3] for text in (block, printed))
        return shown == own

    follow("docs/thesis.md", begins_alike)


def test_the_guide_to_ab_tests(follow):
    follow("docs/ab-test.md")
    assert stored("studies/own/best.json")["certificate"]["power"] >= 0.95


def test_the_guide_to_prompts(follow):
    follow("docs/prompts.md")
    assert stored("studies/job/best.json")["algorithm"] == "challenge"
    assert stored("within_budget.json")["parameters"]["budget"] <= 300


def test_the_spaces_in_the_reference_load():
    ((_, block),) = blocks_of("docs/space-file.md")
    Path("space.yaml").write_text(block)
    assert len(load_space("space.yaml").scenarios) == 6
    assert len(load_space(ROOT / "docs/examples/stock.yaml").scenarios) == 2


def test_the_log_in_the_reference_has_one_result_and_one_waiting_pull():
    ((_, block),) = blocks_of("docs/live.md")
    Path("log.csv").write_text(block)
    rule = {
        "algorithm": "lucb",
        "parameters": {"sigma": 1},
        "delta": 0.05,
        "tolerance": 0,
        "max_samples": 99,
        "format": 3,
        "certified": False,
    }
    state = tuner.Experiment(rule, "log.csv", arms=["a", "b"]).peek()
    assert state.pending == 1


def test_no_other_page_has_a_block():
    checked = {
        "README",
        "tuning",
        "thesis",
        "simulator",
        "ab-test",
        "prompts",
        "space-file",
        "live",
    }
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    assert {page.stem for page in pages if blocks_of(page)} == checked


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", page.read_text("utf-8")), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere_and_every_file_is_linked():
    linked = set()
    for page in PAGES:
        prose = FENCED.sub("", page.read_text("utf-8"))
        for link in re.findall(r'(?:\]\(|src=")(?!https:)([^)"]+)', prose):
            file, _, anchor = link.partition("#")
            target = (page.parent / file).resolve() if file else page
            assert target.exists(), f"{page.name}: {link}"
            assert not anchor or anchor in anchors(target), f"{page.name}: {link}"
            linked.add(target)
    texts = " ".join(page.read_text("utf-8") for page in PAGES)
    for file in [*ROOT.glob("docs/*.md"), *ROOT.glob("docs/*/*.*")]:
        assert file in linked or file.name in texts, f"nothing leads to {file.name}"


def test_every_command_and_algorithm_is_in_the_manual():
    manual = " ".join(FENCED.sub("", page.read_text("utf-8")) for page in ROOT.glob("docs/*.md"))
    names = {*COMMANDS, *tuner.list_algorithms()["algorithm"]}
    assert not names - set(re.findall(r"\w+", " ".join(re.findall("`+([^`]+)`+", manual))))


@pytest.mark.parametrize("name", COMMANDS)
def test_help_ends_with_an_example_that_parses(tune, name):
    *_, heading, example = tune(name, "--help").out.splitlines()
    program, command, *words = shlex.split(example)
    assert (heading.strip(), program, command) == ("Example:", "tune", name)
    COMMANDS[name].make_context(name, words)
