import os
import subprocess
import sys
import zipfile
from pathlib import Path

import tuner
from tests.support import ROOT


def python(*arguments, **environment):
    command = [sys.executable, *arguments]
    options = {"capture_output": True, "text": True, "env": {**os.environ, **environment}}
    return subprocess.run(command, check=True, **options).stdout


def test_the_wheel_finds_its_bundled_spaces(tmp_path):
    python("-m", "build", "--wheel", "--no-isolation", "--outdir", "dist", ROOT)
    with zipfile.ZipFile(next(Path("dist").glob("*.whl"))) as wheel:
        wheel.extractall("site")
    script = "from tuner.space import load_space; print(load_space('heuristic.yaml').path)"
    found = python("-c", script, PYTHONPATH=str(tmp_path / "site"))
    assert Path(found.strip()) == tmp_path / "site/tuner/search_spaces/heuristic.yaml"
    for data in [*ROOT.glob("tuner/**/*.jinja"), *ROOT.glob("tuner/**/*.json")]:
        assert ("site" / data.relative_to(ROOT)).is_file()


def test_help_loads_no_heavy_library():
    script = "import sys, tuner.cli; tuner.cli.main(['--help']); print(*sys.modules)"
    output = python("-c", script)
    assert "--space" in output
    assert not {"numba", "numpy", "optuna", "pandas"} & set(output.split())


def test_every_public_name_exists_and_is_documented():
    assert all(getattr(tuner, name).__doc__ for name in tuner.__all__)
