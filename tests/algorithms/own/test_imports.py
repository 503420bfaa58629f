from pathlib import Path

import pytest

from tuner.algorithms.own.fingerprint import fingerprint


def imports_inside():
    from shop_model.demand import mean

    return mean


def imports_a_library():
    import json

    import numpy

    return json, numpy


@pytest.mark.parametrize(
    ("file", "is_noticed"),
    [("demand", True), ("rates", True), ("__init__", True), ("plots", False)],
)
def test_an_edit_to_a_file_that_a_function_imports_is_noticed(monkeypatch, file, is_noticed):
    Path("shop_model").mkdir()
    for name in ("__init__", "rates", "plots"):
        Path(f"shop_model/{name}.py").write_text("raise SystemExit  # Hashing must not run it.\n")
    Path("shop_model/demand.py").write_text("from . import rates\nmean = 1\n")
    monkeypatch.syspath_prepend(Path.cwd())
    before = fingerprint(imports_inside), fingerprint(imports_a_library)
    with Path(f"shop_model/{file}.py").open("a") as edited:
        edited.write("scale = 2\n")
    assert (fingerprint(imports_inside) != before[0]) == is_noticed
    assert fingerprint(imports_a_library) == before[1]
