PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
LOWEST := $(VENV)/lowest

.PHONY: tune test test-lowest lint bench chapter4

tune: $(VENV)/installed
	$(BIN)/tune --space heuristic.yaml

test: $(VENV)/installed-dev
	$(BIN)/python -m tests.browser
	$(BIN)/pytest -q --numprocesses 2 --dist worksteal

# With the oldest release of each dependency that pyproject.toml allows.
test-lowest: $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(LOWEST)
	$(BIN)/uv pip compile --quiet --python $(LOWEST) --resolution lowest-direct pyproject.toml \
		--extra dashboard --extra dask --no-deps --output-file $(LOWEST)/pins.txt >/dev/null
	$(BIN)/uv pip install --quiet --python $(LOWEST) --constraint $(LOWEST)/pins.txt --editable ".[dev]"
	$(LOWEST)/bin/python -m tests.browser
	$(LOWEST)/bin/pytest -q $(or $(ONLY),--numprocesses 2 --dist worksteal)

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
