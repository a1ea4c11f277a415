# Each target does its own set-up. It needs Python 3.11 or later, and no root.
PYTHON ?= python3
IMAGE ?= localhost/accelplane:0.1.0
JOBS ?= 2
BIN := .venv/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check install --quiet --constraint constraints.txt

.PHONY: install demo image test test-compose bench lint format pins protos deploy clean

install: .venv/.installed

demo: .venv/.installed
	@$(BIN)/accelplane sim demo

# Needs Docker.
image:
	docker build --target accelplane --tag $(IMAGE) $(if $(BASE),--build-arg BASE=$(BASE)) .

test: .venv/.installed-dev
	$(BIN)/python -m pytest --numprocesses=$(JOBS) --dist=loadgroup --no-loadscope-reorder $(PYTEST_ARGS)

# Needs root, and starts a Docker engine of its own.
test-compose: .venv/.installed-dev
	$(BIN)/python -m pytest tests/compose $(PYTEST_ARGS)

# docs/performance.md lists the benchmarks: make bench BENCH_ARGS="node --runs 5"
bench: .venv/.installed-dev
	$(BIN)/python -m benchmarks $(BENCH_ARGS)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/.installed-dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

# After changing a dependency in pyproject.toml. Needs uv.
pins:
	uv pip compile --quiet --all-extras --no-header --no-annotate --python-version 3.11 \
		--output-file constraints.txt pyproject.toml

# After changing a .proto file.
protos: .venv/.installed-dev
	for root in libs services; do \
		find $$root -name '*.proto' | xargs -r $(BIN)/python -m grpc_tools.protoc \
			--proto_path=$$root --python_out=$$root --pyi_out=$$root || exit 1; \
	done

# After changing what an install consists of. OLM_IMAGE=NAME@sha256:... pins the OLM bundle.
deploy: .venv/.installed
	$(BIN)/accelplane manifests --write deploy $(if $(OLM_IMAGE),--olm-image $(OLM_IMAGE))
	$(BIN)/accelplane agent --config-schema > deploy/agent-config.schema.json

clean:
	rm -rf .venv .accelplane dist .hypothesis .import_linter_cache .mypy_cache .pytest_cache .ruff_cache

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "accelplane needs Python 3.11 or later: make PYTHON=/path/to/python3.11" >&2; exit 1; }
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(PIP) --editable '.[sim]'
	@touch $@

.venv/.installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(PIP) --editable '.[sim,dev]'
	@touch .venv/.installed $@
