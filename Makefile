# Each target sets up what it needs in $(VENV). Only Python 3.11 or later and a C compiler are needed.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PYTEST = $(BIN)/python -m pytest -n auto --dist worksteal $(PYTEST_FLAGS)

.PHONY: help install run test test-all lint gate trust bench reports clean

help:
	@echo "make run      judge the built-in sinf on all 2^32 inputs"
	@echo "make test     ruff, mypy and the quick tests"
	@echo "make test-all the slow tests, and the project's own gate"
	@echo "make gate     hold every built-in routine to the project's own gate"
	@echo "make trust    hold the oracle to independent judges at length (slow)"
	@echo "make bench    time the main job beside three C loops (needs MPFR's headers)"
	@echo "make reports  remake the tables in reports/ (needs musl, SLEEF, PyTorch, JAX and a GPU)"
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

# Each published table is a survey, less its links to the cells' results, which are not committed.
reports: report-frameworks report-c-libraries-f32 report-c-libraries-f64 report-accuracy

C_LIBRARIES = glibc=libm musl=/usr/lib/x86_64-linux-musl/libc.so SLEEF=reports/sleef.c \
	--cflags '-mavx2 -l:libsleef.so.3'
only = $(addprefix --function ,$(1))

report-frameworks: TITLE = NumPy, PyTorch and JAX in 16 bits
report-frameworks: SURVEY = numpy torch jax --format f16 --format bf16 $(call only,acos asin asinh \
	atan atanh cos cosh erf erfc exp exp2 expm1 gelu lgamma log log1p log2 sigmoid sin sinh sqrt tan tanh)
report-c-libraries-f32: TITLE = glibc, musl and SLEEF in f32
report-c-libraries-f32: SURVEY = $(C_LIBRARIES) --format f32 --exhaustive $(call only,exp log sin tanh)
report-c-libraries-f64: TITLE = glibc, musl and SLEEF in f64
report-c-libraries-f64: SURVEY = $(C_LIBRARIES) --format f64 --search 1e7 $(call only,cbrt exp log sin tanh)
report-accuracy: TITLE = Accuracy of the built-in routines
report-accuracy: SURVEY = ascend ascend_vec hsail ocml xmp --exhaustive --samples 1e7 --backend cuda

report-%: install
	$(BIN)/ulpcheck survey $(SURVEY) $(SURVEY_FLAGS) --no-report --out build/$*
	sed -E '1s/.*/# $(TITLE)/; s/\[([^]]*)\]\([^)]*result\.json\)/\1/g; s/ [0-9]+ kept from before\.//' \
		build/$*/survey.md > reports/$*.md
	sed -E 's/[^,]*result\.json//' build/$*/survey.csv > reports/$*.csv

clean:
	rm -rf $(VENV) build dist *.egg-info .hypothesis .mypy_cache .pytest_cache .ruff_cache

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	touch $@

$(VENV)/installed-for-tests: $(VENV)/installed
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[test]'
	touch $@
