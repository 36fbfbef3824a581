PYTHON ?= python3
BIN := .venv/bin
# The PyTorch release that CI tests; `make run TORCH=torch` takes the newest.
TORCH ?= torch==2.13.0

.PHONY: run lab test lint docs site

run: .venv/installed
	$(BIN)/brainnb run

lab: .venv/installed
	$(BIN)/brainnb lab

test: .venv/installed-dev
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy brainnb

docs: .venv/installed-dev
	$(BIN)/mkdocs build --strict

site: .venv/installed-dev
	$(BIN)/brainnb run 1 2 3 4 5 6 7 8 9 10
	BRAINNB_SITE_RESULTS=results $(BIN)/mkdocs build --strict

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet "$(TORCH)" -e .
	touch $@

.venv/installed-dev: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet "$(TORCH)" -e ".[dev]"
	touch $@ .venv/installed
