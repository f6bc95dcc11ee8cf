PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo engines test lint benchmark

demo: .venv/.with-sqlmine
	$(BIN)/sqlmine demo

engines: .venv/.with-postgresql .venv/.with-mysql .venv/.with-spark

test: .venv/.with-test
	$(BIN)/pytest -n auto $(ARGS)

lint: .venv/.with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/.with-benchmark
	$(BIN)/python -m benchmarks.speed

.venv/.with-sqlmine: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.with-%: .venv/.with-sqlmine
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
