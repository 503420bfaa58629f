PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
LOWEST := $(VENV)/lowest
PUBLISHED := README.md CHANGELOG.md benchmarks docs search_spaces tests tuner

.PHONY: tune test test-slow test-lowest lint docs bench chapter4

tune: $(VENV)/installed
	$(BIN)/tune --space heuristic.yaml

test: $(VENV)/installed-dev
	$(BIN)/python -m tests.browser
	$(BIN)/pytest -q --numprocesses 2 --dist worksteal

test-slow: $(VENV)/installed-dev
	$(BIN)/pytest -q -m slow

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

# A broken link, or a docstring that names an argument which does not exist, fails the build.
docs: $(VENV)/installed-dev
	rm -rf site
	mkdir -p site/source/studies
	ln -s $(addprefix ../../,$(PUBLISHED)) site/source
	ln -s ../../../studies/chapter4 site/source/studies
	$(BIN)/mkdocs build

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
