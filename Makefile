PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test quick lint bench

run: .venv/.installed
	$(BIN)/kmexp app

# Compiling comes first, or each of the tests' many processes might do it for itself.
test: .venv/.installed-dev
	$(BIN)/python -m compileall -q kmexp
	$(BIN)/kmexp compile
	$(BIN)/pytest -n auto --dist worksteal

quick: .venv/.installed-dev
	$(BIN)/pytest -m "not slow" -n auto --dist worksteal

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.installed
	$(BIN)/python -m benchmarks.speed
	$(BIN)/python -m benchmarks.wide

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml requirements.txt | $(BIN)/pip
	$(BIN)/pip install -e .
	touch $@

.venv/.installed-dev: pyproject.toml requirements.txt | $(BIN)/pip
	$(BIN)/pip install -e '.[dev]'
	touch $@ .venv/.installed
