PROFILE ?= demo
POOL ?= cpu
PYTHON ?= python3
VENV := .venv

# Stages call `python`, so the environment leads the path. Recipes name its programs in full all the
# same, because make looks simple commands up on the path that it was started with.
BIN := $(VENV)/bin
export PATH := $(abspath .)/$(BIN):$(PATH)

# A lab's workspace stays on its profile unless another is named.
SWITCH_IF_NAMED := $(BIN)/python -m tools.switch_profile $(if $(filter-out file,$(origin PROFILE)),'$(PROFILE)')

# JOBS=track,cull limits repro, figures and flow to those jobs.
repro figures flow: export TIEPOINT_JOBS := $(JOBS)

.PHONY: figures bench gpu-check repro flow server deploy worker test test-cluster test-lowest lint

repro: $(VENV)/installed
	$(BIN)/python -m tools.switch_profile '$(PROFILE)'
	$(BIN)/python -m tools.repro repro

figures: $(VENV)/installed
	$(SWITCH_IF_NAMED)
	$(BIN)/python -m tools.repro figures

# The peers need OpenCV's contrib wheel, which cannot share an environment with the plain one, and two are GPL.
bench: $(VENV)/installed .venv-peers/installed
	$(BIN)/python -m benchmarks $(ARGS)

.venv-peers/installed: benchmarks/requirements.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/python -m pip install --quiet --no-deps --requirement $<
	touch $@

gpu-check: $(VENV)/installed
	$(BIN)/python -m benchmarks.gpu $(ARGS)

flow: $(VENV)/installed
	$(SWITCH_IF_NAMED)
	$(BIN)/python -m flows run $(ARGS)

server deploy: $(VENV)/installed
	$(BIN)/python -m flows $@ $(ARGS)

worker: $(VENV)/installed
	$(BIN)/python -m flows worker '$(POOL)' $(ARGS)

test-cluster: $(VENV)/installed
	$(BIN)/pytest -m cluster

test: $(VENV)/installed
	$(BIN)/pytest --numprocesses 2 --dist loadfile

# The oldest release that pyproject.toml allows of each dependency, on tests that reach most of them.
test-lowest:
	$(PYTHON) -m venv --clear .venv-lowest
	.venv-lowest/bin/python -m pip install --quiet uv
	.venv-lowest/bin/uv pip install --python .venv-lowest --only-binary :all: --resolution lowest-direct -r pyproject.toml
	.venv-lowest/bin/uv pip install --python .venv-lowest hypothesis pandas pytest
	TIEPOINT_CACHE=$(abspath .venv-lowest/cache) .venv-lowest/bin/pytest tests/core tests/commands/test_cli.py \
		tests/sources/test_media.py tests/sources/test_bags.py tests/detectors/test_hub_detectors.py \
		tests/tracking/test_masks.py tests/stitching/test_photos.py tests/stereo

lint: $(VENV)/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

$(VENV)/installed: requirements.txt pyproject.toml
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "tiepoint needs Python 3.11 or newer")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --requirement requirements.txt --editable '.[pipeline,dev]'
# A reference for the tests. It asks for an OpenCV wheel that clashes with ours, and does not need it.
	$(BIN)/python -m pip install --quiet --no-deps trackeval==1.3.0
	touch $@
