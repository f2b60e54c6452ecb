PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# The tests are small, and run one process per core.
PYTEST := OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest -q -n auto

.PHONY: demo test lint docs test-indices test-oldest test-formulaic test-wheel clean

demo: $(VENV)/.installed
	$(BIN)/python examples/demo.py

test: $(VENV)/.installed-dev
	$(PYTEST)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: $(VENV)/.installed-dev
	$(BIN)/sphinx-build -q -W --keep-going -c docs . build/docs

# A generic processor also tries the loops for narrow registers.
test-indices: $(VENV)/.installed-dev
	STATSMODELS_PRUNE_CHECK_INDICES=1 NUMBA_CPU_NAME=generic $(PYTEST) tests/selection/test_against_enumeration.py \
		-k "prices or scouting or (proved and (aliased or interactions or wide) and not negativebinomial)"

# Every dependency at the lowest version that setup.cfg allows.
test-oldest: $(VENV)/.installed-oldest
	PYTHONPATH=$(abspath $(VENV))/oldest $(PYTEST) -m "not slow"

# The tests that build statsmodels' own models, under its other formula engine.
test-formulaic: $(VENV)/.installed-dev
	SM_FORMULA_ENGINE=formulaic $(PYTEST) -m "not slow" tests/formula tests/models

# Run the README's example from a wheel, in an empty environment outside the checkout.
test-wheel: $(VENV)/.installed-dev
	set -e; work=$$(mktemp -d); trap 'rm -rf "$$work"' EXIT; \
	$(BIN)/python -m build --outdir "$$work" . > /dev/null; \
	$(PYTHON) -m venv "$$work/venv"; \
	"$$work/venv/bin/pip" install -q "$$work"/*.whl; \
	cp examples/demo.py "$$work"; cd "$$work"; venv/bin/python demo.py | grep "^Proved: *yes"

clean:
	rm -rf $(VENV) build dist *.egg-info

$(VENV)/.installed: setup.cfg pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q -e .
	touch $@

$(VENV)/.installed-dev: $(VENV)/.installed
	$(BIN)/pip install -q -e ".[dev]"
	touch $@

$(VENV)/.installed-oldest: $(VENV)/.installed-dev
	$(BIN)/pip install -q --upgrade --target $(VENV)/oldest \
		$$(sed -n '/^install_requires/,/^$$/s/>=/==/p' setup.cfg)
	touch $@
