PYTHON ?= python3
VENV ?= .venv
# Variables for project.yml, such as VARS="--vars.suite paper".
VARS ?=
REQUIREMENTS ?= requirements.txt

BIN := $(VENV)/bin
# uv unpacks torch's gigabytes several times as fast as pip.
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python

WORKFLOW := $(if $(findstring suite slides,$(subst =, ,$(VARS))),slides,all)

.PHONY: run test test-slow install check-install

run: install
	$(BIN)/python -m spacy project run $(WORKFLOW) . $(VARS)

test: $(VENV)/.extras
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -n 2 --dist loadfile --no-loadscope-reorder

test-slow: install
	$(BIN)/python -m pytest -m slow

check-install: install
	$(BIN)/python -m scripts.check_install

install: $(VENV)/.installed

$(VENV)/.extras: $(VENV)/.installed requirements-extras.txt
	$(INSTALL) --requirement requirements-extras.txt
	touch $@

$(VENV)/.installed: requirements.txt setup.cfg
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 15) and "Python 3.15 or later is needed: make PYTHON=python3.15")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet uv==0.14.1
	$(INSTALL) $(addprefix --requirement ,$(REQUIREMENTS))
	$(INSTALL) --no-build-isolation --editable .
	touch $@
