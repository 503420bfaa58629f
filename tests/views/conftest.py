import shutil

import pytest

import tuner


@pytest.fixture(scope="session")
def _traced(tuned, tmp_path_factory):
    folder = shutil.copytree(tuned.path, tmp_path_factory.mktemp("traced") / "study")
    tuner.report(folder)
    return folder


@pytest.fixture
def reported(_traced):
    """`study` with its ablation and all its fronts, in a folder whose name needs quoting."""
    return tuner.load_study(shutil.copytree(_traced, "it's a study"))
