PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo engines test test-lowest lint benchmark

demo: .venv/.with-sqlmine
	$(BIN)/sqlmine demo

engines: .venv/.with-postgresql .venv/.with-mysql .venv/.with-spark .venv/.with-warehouse-tests

# The tests take a process for each core, and idle threads of NumPy would only spin beside them.
test test-lowest: export OPENBLAS_NUM_THREADS = 1

test: .venv/.with-test
	$(BIN)/pytest -n auto --dist worksteal $(ARGS)

# Again with each dependency at the lowest version that pyproject.toml allows: the quick and thorough tests of what
# leans on a library. Those of sqlmine's own statistics do not.
LIBRARY_TESTS := cli connections dependencies derived files files_frames file_lakes file_layouts first_screen formats \
	hard_values messages migrations notebook report sources sql_queries store time_zones trees check
test-lowest: .venv/lowest/.installed
	.venv/lowest/bin/pytest -n auto --dist worksteal -m 'not slow and not spark and not sqlite' \
		$(LIBRARY_TESTS:%=tests/test_%.py) $(ARGS)

.venv/lowest/.installed: pyproject.toml | .venv/.with-sqlmine
	$(PYTHON) -m venv --clear .venv/lowest
	grep -oE '"[a-z][][a-z,-]*>=[0-9.]+' pyproject.toml | sed -E 's/"|\[.*\]//g; s/>=/==/' > .venv/lowest/pins.txt
	.venv/lowest/bin/pip install --quiet --constraint .venv/lowest/pins.txt --editable '.[test,postgresql,mysql]'
	touch $@

lint: .venv/.with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# One after another, so that none disturbs another's timing. ONLY=speed runs just that one.
ONLY ?= accuracy truth sweeps forward amounts cases segments changes experiments events features scorecards ordinary speed scale scoring files engines postgresql warehouses words surveys dependencies checks selections fuzzy_speed papers
benchmark: .venv/.with-benchmark $(if $(filter accuracy,$(ONLY)),.venv/r/bin/Rscript) \
		$(if $(filter events,$(ONLY)),.venv/featuretools/bin/python) \
		$(if $(filter segments,$(ONLY)),.venv/subgroups/bin/python) \
		$(if $(filter scorecards,$(ONLY)),.venv/optbinning/bin/python)
	for name in $(ONLY); do PATH="$$PATH:$(CURDIR)/.venv/r/bin" $(BIN)/python -m benchmarks.$$name || exit; done

# C5.0 and the pruned CART are R packages. CONDA may also be mamba or conda.
CONDA ?= micromamba
.venv/r/bin/Rscript: | .venv/.with-sqlmine
	$(CONDA) create --quiet --yes --prefix $(CURDIR)/.venv/r --channel conda-forge r-c50 r-rpart

# Featuretools needs pandas 2.
.venv/featuretools/bin/python: | .venv/.with-sqlmine
	$(PYTHON) -m venv .venv/featuretools
	.venv/featuretools/bin/pip install --quiet featuretools 'pandas<3' 'setuptools<80' scikit-learn duckdb

# pysubgroup needs NumPy 1.
.venv/subgroups/bin/python: | .venv/.with-sqlmine
	$(PYTHON) -m venv .venv/subgroups
	.venv/subgroups/bin/pip install --quiet pysubgroup sliceline

# optbinning has pins of its own.
.venv/optbinning/bin/python: | .venv/.with-sqlmine
	$(PYTHON) -m venv .venv/optbinning
	.venv/optbinning/bin/pip install --quiet optbinning

# MySQL itself, for the tests that run beside MariaDB's.
.venv/mysql/bin/mysqld: | .venv/.with-sqlmine
	$(CONDA) create --quiet --yes --prefix $(CURDIR)/.venv/mysql --channel conda-forge mysql-server

.venv/trino/bin/java: | .venv/.with-sqlmine
	$(CONDA) create --quiet --yes --prefix $(CURDIR)/.venv/trino --channel conda-forge trino-server

# dbt has pins of its own, so it gets an environment of its own. From 1.12, installing it downloads from GitHub.
.venv/dbt/bin/dbt: | .venv/.with-sqlmine
	$(PYTHON) -m venv .venv/dbt
	.venv/dbt/bin/pip install --quiet dbt-duckdb 'dbt-core<1.12'

.venv/.with-sqlmine: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.with-%: .venv/.with-sqlmine
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
