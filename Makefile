PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: install demo test lint docs

install: $(INSTALLED)

# Without bytecode, importing the libraries takes three times as long.
$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --compile --constraint constraints.txt --editable ".[dev]"
	$(BIN)/python -m compileall -q src flows tasks
	touch $@

demo: $(INSTALLED)
	$(BIN)/foldwise run data/titanic.csv --target Survived

test: $(INSTALLED)
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(INSTALLED)
	$(BIN)/python -m zensical build --clean
