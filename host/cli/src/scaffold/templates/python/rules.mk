PYTHON = PYTHONPATH=sdk/python scripts/with-python python

.PHONY: draft packages unit

build:
	$(PYTHON) -m trimtab.build -o $(PLUGIN)

# A draft is built and compiled in seconds, but it runs src/ afresh in each call. Ship `make build`.
test: export TRIMTAB_QUICK_COMPILE = 1
draft:
	$(PYTHON) -m trimtab.build -o $(PLUGIN) --draft

# The dependencies in pyproject.toml go into build/packages.
packages:
	@$(PYTHON) -m trimtab.build

unit: packages
	$(PYTHON) -m pytest

lint: packages
	scripts/with-python ruff format --check src tests
	scripts/with-python ruff check src tests
	scripts/with-python mypy
