import os
import shutil
import subprocess
import sys
from pathlib import Path

import numba

from tests.support import ROOT
from tuner.core.compiling import entry_point

SCRIPT = """
from tuner.core.compiling import entry_point
from tuner.sampling.sequential.outer import outer
compiled = entry_point(outer)
print(compiled(), sum(compiled.stats.cache_hits.values()))
"""


def answer_and_cache_hits():
    environment = {**os.environ, "NUMBA_CACHE_DIR": "cache", "PYTHONDONTWRITEBYTECODE": "1"}
    output = subprocess.check_output([sys.executable, "-c", SCRIPT], env=environment, text=True)
    return tuple(map(int, output.split()))


def test_editing_a_compiled_helper_in_a_subfolder_invalidates_the_cache():
    shutil.copytree(ROOT / "tuner", "tuner")
    helper = Path("tuner/algorithms/sequential/inner.py")
    source = "from tuner.core.compiling import inlined\n@inlined\ndef inner():\n    return {}\n"
    helper.write_text(source.format(1))
    Path("tuner/sampling/sequential/outer.py").write_text(
        "from tuner.algorithms.sequential.inner import inner\ndef outer():\n    return inner()\n"
    )
    assert answer_and_cache_hits() == (1, 0)
    assert answer_and_cache_hits() == (1, 1)
    helper.write_text(source.format(2))
    assert answer_and_cache_hits() == (2, 0)


def test_without_a_writable_cache_folder_nothing_is_cached_elsewhere(monkeypatch):
    Path("file").touch()  # no folder can be made under it, even by root
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(Path("file/cache").resolve()))
    compiled = entry_point(two)
    assert (compiled(), compiled.stats.cache_path) == (2, None)


def two():
    return 2
