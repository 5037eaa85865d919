PYTHON ?= python3
BIN := .venv/bin
DATA ?= $(RRL_DATA)
JOBS ?= 1

# The tests start many processes, and each would compile the package anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: train test check docs results transfer-results uncertainty-results rewards-results tetris-results \
	optimisation-results deployment-results benchmark

train: .venv/has-core
	$(BIN)/python -m rrl.train --goal stack

test: .venv/has-dev
	$(BIN)/python -m pytest -q -n auto --dist worksteal

check: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# The manual as a site, in build/site/. A broken link fails it.
docs: .venv/has-docs
	$(BIN)/mkdocs build

# The targets below rebuild results/. Stopped studies continue from runs/; delete it to start afresh.
results: .venv/has-core
	$(BIN)/python experiments/study.py

uncertainty-results: .venv/has-core
	$(BIN)/python experiments/uncertainty.py

transfer-results: .venv/has-core
	$(BIN)/python experiments/transfer_study.py
	$(BIN)/python experiments/transfer_speed.py

rewards-results: .venv/has-rddl
	$(BIN)/python experiments/rewards.py "$(DATA)" --jobs $(JOBS)

tetris-results: .venv/has-core
	$(BIN)/python experiments/dellacherie.py
	$(BIN)/python experiments/tetris.py --jobs $(JOBS)

optimisation-results: .venv/has-experiments
	$(BIN)/python experiments/optimisation.py "$(DATA)" --jobs $(JOBS)

deployment-results: .venv/has-core
	$(BIN)/python experiments/deployment.py

benchmark: .venv/has-rddl
	$(BIN)/python experiments/speed.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-core: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	touch $@

.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[$*]"
	touch $@
