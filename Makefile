PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet

.PHONY: demo test examples lint bench

demo: .venv/.product
	$(BIN)/rpmbench run --solver dio --objective diego --task i-raven-center
	$(BIN)/rpmbench table

test: .venv/.dev
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist worksteal

examples: .venv/.dev
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 -m examples

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

bench: .venv/.product
	$(BIN)/python benchmarks/data.py
	$(BIN)/python benchmarks/accuracy.py
	$(BIN)/python benchmarks/accuracy.py --objectives choice --seeds 0
	$(BIN)/python benchmarks/steps.py
	$(BIN)/python benchmarks/commands.py

.venv/.product: pyproject.toml
	$(PYTHON) -m venv .venv
	$(if $(TORCH),$(INSTALL) torch --index-url https://download.pytorch.org/whl/$(TORCH))
	$(INSTALL) --editable .
	touch $@

.venv/.dev: .venv/.product
	$(INSTALL) --editable '.[dev]'
	touch $@
