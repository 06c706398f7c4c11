# Each target sets up what it needs in $(VENV). Only Python 3.11 or later and a C compiler are needed.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PYTEST = $(BIN)/python -m pytest -n auto --dist worksteal $(PYTEST_FLAGS)

.PHONY: help install run test test-all lint gate trust bench clean

help:
	@echo "make run      judge the built-in sinf on all 2^32 inputs"
	@echo "make test     ruff, mypy and the quick tests"
	@echo "make test-all the slow tests, and the project's own gate"
	@echo "make gate     hold every built-in routine to the project's own gate"
	@echo "make trust    hold the oracle to independent judges at length (slow)"
	@echo "make bench    time the main job beside three C loops (needs MPFR's headers)"
	@echo "make install  only set up $(BIN)/ulpcheck"
	@echo "make clean    remove $(VENV) and the tools' caches"

install: $(VENV)/installed

run: install
	$(BIN)/ulpcheck run sinf --exhaustive

test: lint
	$(PYTEST) -m "not slow"

test-all: $(VENV)/installed-for-tests gate
	$(PYTEST) -m slow

lint: $(VENV)/installed-for-tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

gate: install
	$(BIN)/ulpcheck gate configs/builtin.toml --no-report --out reports/builtin

trust: $(VENV)/installed-for-tests
	$(BIN)/python -m trust

bench: install
	$(BIN)/python benchmarks/exhaustive.py

clean:
	rm -rf $(VENV) build dist *.egg-info .hypothesis .mypy_cache .pytest_cache .ruff_cache

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	touch $@

$(VENV)/installed-for-tests: $(VENV)/installed
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[test]'
	touch $@
