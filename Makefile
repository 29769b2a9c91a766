PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

.PHONY: demo test mutants lint docs bench portability netlab installs fuzz

demo: $(VENV)/.base
	$(BIN)/retick match

test: $(VENV)/.dev
	$(BIN)/pytest -q -n auto --maxprocesses 4

mutants: $(VENV)/.base
	$(BIN)/python tests/mutants.py

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.dev
	$(BIN)/pip install --quiet zensical mkdocstrings-python
	$(BIN)/zensical build --strict --clean

bench: $(VENV)/.dev
	$(BIN)/pip install --quiet pymunk pyb2d3
	$(BIN)/python -m benchmarks $(ONLY)

netlab: $(VENV)/.dev
	$(BIN)/python -m benchmarks.netlab $(ONLY)

installs:
	PYTHON=$(PYTHON) sh tests/installs.sh

fuzz: $(VENV)/.dev
	$(BIN)/pip install --quiet atheris
	for target in $(or $(ONLY),decoders replay save trace identity rerun wire migration relay quic); do \
		$(BIN)/python tests/fuzz.py $$target || exit; \
	done

portability:
	$(PYTHON) tests/portability/everywhere.py $(ONLY)

$(VENV)/.base: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.dev: $(VENV)/.base
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
