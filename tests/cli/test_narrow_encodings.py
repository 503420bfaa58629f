import io
import sys

import pytest

from tuner.cli import main


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_symbols_that_the_output_lacks_are_spelt_otherwise(encoding, study, monkeypatch):
    output = io.TextIOWrapper(io.BytesIO(), encoding, write_through=True)
    monkeypatch.setattr(sys, "stdout", output)
    assert main(["algorithms"]) == main(["front", str(study.path)]) == 0
    shown = output.buffer.getvalue().decode(encoding)
    assert "1 - delta" in shown
    assert "\\u" not in shown
