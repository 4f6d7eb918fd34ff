# Installs pinned versions into .venv, and runs the demo or the checks from there.
ifeq ($(OS),Windows_NT)
PYTHON ?= python
SCRIPTS := Scripts
else
PYTHON ?= python3
SCRIPTS := bin
endif
BIN := .venv/$(SCRIPTS)
SMALL := build/small
INSTALL := -m pip install --quiet --constraint constraints.txt

.PHONY: demo test small

demo: .venv/installed
	$(BIN)/python examples/demo.py

test: .venv/installed small
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -q -n 2 --dist loadfile

# The reply-and-serve install of docs/installing.md, made afresh and tested.
small:
	$(PYTHON) -m venv --clear $(SMALL)
	$(SMALL)/$(SCRIPTS)/python $(INSTALL) --no-compile --requirement requirements-reply.txt
	$(SMALL)/$(SCRIPTS)/python $(INSTALL) --no-compile --no-deps .
	$(SMALL)/$(SCRIPTS)/python tests/small_install.py

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python $(INSTALL) --editable ".[test]"
	touch $@
