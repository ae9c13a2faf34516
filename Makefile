# Every target sets up what it needs in .venv.

PYTHON ?= $(shell for name in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$name -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$name && break; done)
# Each worker starts servers of its own, so there can be none when running ones are named.
WORKERS ?= $(if $(TEST_NEO4J_URI),0,3)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --editable

.PHONY: help demo test test-quick lint grammar benchmark check-install constraints
.PRECIOUS: .venv/.with-%

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1:/p' Makefile | awk -F: '{printf "make %-14s %s\n", $$1, $$2}'

demo: .venv/.installed ## Play a sample audit log through a real Kafka and Neo4j (needs Java 17 and Maven)
	@exec $(BIN)/starrocks-lineage demo

test: .venv/.with-test ## Run the tests; ARGS goes to pytest
	$(BIN)/pytest --numprocesses=$(WORKERS) --dist=loadfile --no-loadscope-reorder $(ARGS)

test-quick: .venv/.with-test ## Run the tests that start no server or browser, in about a minute
	$(BIN)/pytest --numprocesses=2 -m "not slow" $(ARGS)

lint: .venv/.with-lint node_modules/.installed ## Check style, formatting, types and layers (needs Node.js)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	npm run --silent lint

grammar: .venv/.installed ## Regenerate the parser; ARGS=--check only says whether it is stale
	PATH="$(CURDIR)/$(BIN):$$PATH" grammar/generate $(ARGS)

benchmark: .venv/.with-benchmark ## Run the benchmarks; ARGS names parts or --quick
	$(BIN)/python -m benchmarks $(ARGS)

check-install: .venv/.with-test ## Install from a wheel, as the Dockerfile does, and from git, and try both
	$(BIN)/pytest tests/deploy/check_install.py

constraints: .venv/.created ## Pin the image's dependencies to their newest allowed versions
	$(BIN)/python -m venv --clear build/pins
	build/pins/bin/pip install --quiet --disable-pip-version-check .
	build/pins/bin/pip freeze --exclude starrocks-lineage > constraints.txt
	rm -r build/pins

node_modules/.installed: package.json
	npm install --no-package-lock --no-audit --no-fund --silent
	@touch $@

.venv/.created:
	@test -n "$(PYTHON)" || { echo "Python 3.11 or later is needed; name it with make PYTHON=..." >&2; exit 1; }
	@$(PYTHON) -m venv .venv
	@touch $@

.venv/.installed: pyproject.toml | .venv/.created
	@echo "Installing into .venv" >&2
	@$(INSTALL) .
	@touch $@

.venv/.with-%: pyproject.toml | .venv/.created
	@echo "Installing into .venv, with the $* tools" >&2
	@$(INSTALL) '.[$*]'
	@touch $@ .venv/.installed
