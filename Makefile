PYTHON ?= python3
BIN := .venv/bin

LOWEST := build/lowest

.PHONY: demo test test-all test-lowest lint

demo: .venv/installed
	$(BIN)/nrgl fit --data.source demo_log

test: .venv/installed
	$(BIN)/pytest -q -n 2 --dist worksteal -m 'not slow'

test-all: .venv/installed
	$(BIN)/pytest -q -n 2 --dist worksteal

# Tests with each dependency at its lower bound in pyproject.toml, in a new environment.
# KEEP="torch numpy" leaves those at their versions in constraints.txt, and TESTS=tests/data runs just those tests.
test-lowest:
	$(PYTHON) -m venv --clear $(LOWEST)
	$(PYTHON) .ci/lowest.py $(KEEP) > $(LOWEST)/constraints.txt
	$(LOWEST)/bin/pip install --quiet --constraint $(LOWEST)/constraints.txt --editable '.[benchmark,dev,serve]'
	$(LOWEST)/bin/pytest -q $(TESTS)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[benchmark,dev,serve]'
	touch $@
