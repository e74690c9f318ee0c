PYTHON ?= python$(shell cat .python-version)
BIN = .venv/bin
INSTALL = $(BIN)/pip install --disable-pip-version-check --constraint constraints.txt

.PHONY: run test lint lint-to-log pytest test-slurm bench bench-training

run: .venv/has-lac
	$(BIN)/lac run examples/levitator.py:Levitator --seeds 1 --out runs/levitator
	$(BIN)/lac certify runs/levitator

# The linters run beside the tests. Their output waits, as macOS's make cannot keep the two apart.
test: .venv/has-dev
	$(MAKE) --jobs 2 lint-to-log pytest; status=$$?; cat .venv/lint.log; exit $$status

lint-to-log: .venv/has-dev
	$(MAKE) lint > .venv/lint.log 2>&1

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy

# Where Python may not write bytecode, each of the tests' processes would compile lac again.
# Many tests wait for other processes, so there is one worker more than there are cores.
pytest: .venv/has-dev
	$(BIN)/python -m compileall -q lac_core lac_tui envs presets
	$(BIN)/pytest --numprocesses $$(($$(getconf _NPROCESSORS_ONLN) + 1)) --maxprocesses 8 --dist worksteal

# Needs root on Debian: it installs SLURM, and runs it in a network namespace of its own.
test-slurm: .venv/has-dev
	tests/slurm/with-slurm $(BIN)/pytest tests/slurm/checks.py

bench: .venv/has-dev
	$(BIN)/python -m benchmarks

bench-training: .venv/has-bench
	$(BIN)/python benchmarks/training.py

# torch goes first and alone, so that a build which is already installed is kept.
.venv/has-lac: pyproject.toml constraints.txt .python-version
	$(PYTHON) -m venv .venv
	@echo "Installing PyTorch. On Linux its CUDA build is a download of several GB."
	@echo "For a CPU alone, press Ctrl-C and see docs/getting-started.md for a far smaller one."
	$(INSTALL) torch==2.13.0
	$(INSTALL) --editable .
	touch $@

.venv/has-dev: .venv/has-lac
	$(INSTALL) --quiet --editable '.[dev,onnx,tensorboard,wandb]'
	touch $@

.venv/has-bench: .venv/has-lac
	$(INSTALL) --editable '.[bench]'
	touch $@
