"""The report, in a real browser."""

import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

import tuner
from tests.support import HOSTILE_NAME, write_space


@pytest.fixture(scope="module")
def browser():
    found = (
        shutil.which("chromium")
        or shutil.which("chromium-browser")
        or shutil.which("google-chrome")
    )
    if not found:
        pytest.skip("needs Chromium on the PATH, which .ci/run installs")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=found)


@pytest.fixture
def opened(browser):
    """Opens a report. Any request, console error or dialog fails the test."""
    page, trouble = browser.new_page(), []
    page.on("request", lambda r: r.url.endswith("/report.html") or trouble.append(r.url))
    page.on("console", lambda m: m.type not in ("error", "warning") or trouble.append(m.text))
    page.on("pageerror", trouble.append)
    page.on("dialog", trouble.append)

    def open_report(study):
        page.goto(tuner.report(study).resolve().as_uri())
        if page.locator(".chart").count():
            page.wait_for_selector("body.drawn")
        return page

    yield open_report
    page.close()
    assert trouble == []


def test_a_certified_study(opened, study):
    page = opened(study)
    assert page.inner_text("h1").startswith("CERTIFIED")
    assert page.locator(".chart svg").count() == 6
    assert HOSTILE_NAME in page.inner_text("body")
    assert page.locator("img").count() == 0

    page.locator("#front path[aria-label*='(certified)']").hover()
    tooltip = page.wait_for_selector("#vg-tooltip-element.visible").inner_text()
    name, value = next((k, x) for k, x in study.best["parameters"].items() if isinstance(x, float))
    assert f"{name}={value:g}" in tooltip


def test_a_study_that_certified_nothing(opened):
    study = tuner.tune(write_space(search="uniform: {pulls: {low: 1, high: 9}}"))
    page = opened(study)
    assert page.inner_text("h1").startswith("NOT CERTIFIED")
    assert page.locator("#front svg").count() == 1


@pytest.mark.parametrize(("stage", "charts"), [("search", 0), ("select", 2)])
def test_an_unfinished_study(opened, tune, monkeypatch, stage, charts):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(f"tuner.study.running.{stage}", interrupt)
    assert tune("--space", write_space(), "--out", "cut").status == 130
    assert tune("front", "cut").status == 0
    page = opened(Path("cut"))
    assert page.inner_text("h1").startswith("UNFINISHED")
    assert page.locator(".chart svg").count() == charts
