PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

.PHONY: tune test lint bench chapter4

tune: $(VENV)/installed
	$(BIN)/tune --space heuristic.yaml

test: $(VENV)/installed-dev
	$(BIN)/pytest -q --numprocesses 2 --dist worksteal

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy tuner
	$(BIN)/lint-imports

bench: $(VENV)/installed-dev
	$(BIN)/python -m benchmarks $(ONLY)

chapter4: $(VENV)/installed
	$(BIN)/python -m studies.chapter4 $(ONLY)

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	touch $@

$(VENV)/installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable ".[dev]"
	touch $@ $(VENV)/installed
