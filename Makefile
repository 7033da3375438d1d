PYTHON ?= python3
# A sourced ROS 2 shell puts another `launch` package on the path.
unexport PYTHONPATH
BIN := .venv/bin

.PHONY: help install demo test format pins bench teacher-masks

help: ## List these commands
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "make %-14s %s\n", $$1, $$2}' Makefile

install: .venv/installed ## Install the project and its tools into .venv

demo: install ## Segment scikit-image's cat, and write out/cat.overlay.jpg
	$(BIN)/python -m launch.predict

test: install ## Check lint, types and the import rules, then run the tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/pytest -q -n 2 --dist loadfile

format: install ## Format the code and sort its imports
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

pins: ## Pin the newest versions in constraints.txt (needs uv)
	uv pip compile -q --upgrade --universal --python-version=3.11 --extra=dev --no-header \
		--no-annotate pyproject.toml -o constraints.txt

bench: install benchmarks/.venv/installed ## Time and memory, beside the peers (needs data/voc)
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/memory.py
	$(BIN)/python benchmarks/accurate.py

teacher-masks: teachers/.venv/installed ## Have SAM 2.1 label data/voc, into data/voc_masks
	teachers/.venv/bin/python teachers/sam_masks.py data/voc/VOC2007 data/voc_masks

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -c constraints.txt -e '.[dev]'
	touch $@

%/.venv/installed: %/requirements.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install -q -r $<
	touch $@
