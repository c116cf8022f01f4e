PYTHON ?= python3
# The Python on which `make wheel` tries the built package.
WHEEL_PYTHON ?= $(PYTHON)
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED_SHAPE := build/installed

INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --constraints requirements.lock
INSTALLATION_TEST := tests/integration/test_installation.py

.PHONY: demo test lint wheel lock kills scaling

demo: $(VENV)/.base
	@echo "The built-in model:"
	@$(BIN)/grasame-dgl generate demo --show-triples
	@echo; echo "Now it is fine-tuned on the small demo corpus in the package."
	$(BIN)/grasame-dgl train --set init=built-in --set epochs=1 > $(VENV)/demo-run
	@echo "Its texts for the same graphs, which neither model has seen, with docs/examples/phrases.txt:"
	@$(BIN)/grasame-dgl generate demo --split test --run "$$(cat $(VENV)/demo-run)" --show-triples \
		--phrases docs/examples/phrases.txt

test: $(VENV)/.test
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

# mypy and import-linter do not see setup.py's mapping, so they get a copy in the installed shape.
lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf $(INSTALLED_SHAPE)/grasame_dgl && mkdir -p $(INSTALLED_SHAPE)
	cp -R grasame_dgl pyproject.toml $(INSTALLED_SHAPE)
	rm -rf $(INSTALLED_SHAPE)/grasame_dgl/bundled-dgl
	cp -R cli viz benchmarks $(INSTALLED_SHAPE)/grasame_dgl
	cd $(INSTALLED_SHAPE) && $(abspath $(BIN))/mypy -p grasame_dgl && $(abspath $(BIN))/lint-imports

# Builds the wheel from the sdist, and uses it in an empty environment outside the checkout.
wheel: $(VENV)/.lint $(VENV)/.test
	rm -rf dist && $(BIN)/python -m build --quiet
	GRASAME_INSTALL_PYTHON=$(WHEEL_PYTHON) GRASAME_INSTALL_TARGET=$$(echo $$PWD/dist/*.whl) \
		$(BIN)/pytest -m integration $(INSTALLATION_TEST)

# Moves every pinned library to its latest release.
lock: | $(BIN)/uv
	$(BIN)/uv pip compile pyproject.toml --quiet --all-extras --universal --python-version 3.12 \
		--upgrade --no-annotate --custom-compile-command "make lock" --output-file requirements.lock

kills: $(VENV)/.test
	$(BIN)/pytest -m integration tests/integration/test_kill_and_resume.py

scaling: $(VENV)/.test
	$(BIN)/python -m grasame_dgl.benchmarks.scaling

$(BIN)/uv:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet uv

$(VENV)/.base: pyproject.toml setup.py requirements.lock | $(BIN)/uv
	$(INSTALL) --editable .
	touch $@

$(VENV)/.test $(VENV)/.lint: $(VENV)/.%: pyproject.toml setup.py requirements.lock | $(BIN)/uv
	$(INSTALL) --editable ".[$*]"
	touch $@
