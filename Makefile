PYTHON ?= python3
CORES ?= all
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: demo install test test-slow test-deployments test-scvi docs lock

demo: $(INSTALLED)
	@$(BIN)/donorwise run config/config.yaml --cores $(CORES)

install: $(INSTALLED)

test: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest --numprocesses logical --maxprocesses 4 --dist loadfile

# The case studies, and the Kang cells, with all their methods.
test-slow: $(INSTALLED)
	$(BIN)/pytest -m slow

# Conda, Slurm, installs, kills and a full disk: each needs more than Python, or minutes. ONLY=slurm runs one.
test-deployments: $(INSTALLED)
	$(BIN)/pytest tests/extras --ignore tests/extras/test_scvi.py -k "$(ONLY)"

# Installs PyTorch into .venv, so it stays out of `test`.
test-scvi: $(INSTALLED)
	$(BIN)/python -m pip install --quiet --no-build-isolation -e '.[scvi]'
	$(BIN)/pytest tests/extras/test_scvi.py

docs: $(INSTALLED)
	$(BIN)/python -m donorwise.config.reference > docs/config-reference.md

# Needs uv. Run it after changing the dependencies in pyproject.toml.
lock:
	uv pip compile --quiet --universal --python-version 3.11 --extra dev --extra slurm --no-annotate \
		--custom-compile-command "make lock" pyproject.toml -o requirements.lock

$(INSTALLED): requirements.lock pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --no-deps -r requirements.lock
	$(BIN)/python -m pip install --quiet --no-deps --no-build-isolation -e .
	touch $@
