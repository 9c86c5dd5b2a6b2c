PYTHON ?= python3
CORES ?= all
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: demo install test test-scvi lock

demo: $(INSTALLED)
	@$(BIN)/donorwise run config/config.yaml --cores $(CORES)

install: $(INSTALLED)

test: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest

# Installs PyTorch into .venv, so it stays out of `test`.
test-scvi: $(INSTALLED)
	$(BIN)/python -m pip install --quiet --no-build-isolation -e '.[scvi]'
	$(BIN)/pytest tests/extras

# Needs uv. Run it after changing the dependencies in pyproject.toml.
lock:
	uv pip compile --quiet --universal --python-version 3.11 --extra dev --extra slurm --no-annotate \
		--custom-compile-command "make lock" pyproject.toml -o requirements.lock

$(INSTALLED): requirements.lock pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --no-deps -r requirements.lock
	$(BIN)/python -m pip install --quiet --no-deps --no-build-isolation -e .
	touch $@
