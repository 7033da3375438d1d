PYTHON ?= python3
# A sourced ROS 2 shell puts another `launch` package on the path.
unexport PYTHONPATH
BIN := .venv/bin

.PHONY: help install demo test format pins bench compare teacher-masks teacher-shadows

help: ## List these commands
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "make %-16s %s\n", $$1, $$2}' Makefile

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

bench: install benchmarks/.venv/installed benchmarks/slic/.venv/installed ## Write docs/speed.md (needs data/voc, grabcut, coco, coco_mval and sbu)
	$(BIN)/python benchmarks/speed.py

compare: install benchmarks/.venv/installed ## Write docs/comparison.md (needs data/grabcut, coco_mval and coco)
	$(BIN)/python benchmarks/compare.py

teacher-masks: teachers/.venv/installed ## Have SAM 2.1 label data/voc, into data/voc_masks
	teachers/.venv/bin/python teachers/sam_masks.py data/voc/VOC2007 data/voc_masks

teacher-shadows: install ## Have the accurate tier label 2,400 of those photos, into data/voc_shadows
	head -2400 data/voc/VOC2007/ImageSets/Main/train.txt | sed 's|.*|data/voc/VOC2007/JPEGImages/&.jpg|' \
		| xargs $(BIN)/python -m launch.predict --params=accurate --shadows --out=data/voc_shadows

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -c constraints.txt -e '.[dev]'
	touch $@

# fast-slic has no wheel, and builds only with what is already installed.
benchmarks/slic/.venv/installed: benchmarks/slic/requirements.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install -q -r $<
	$(@D)/bin/pip install -q --no-build-isolation fast-slic==0.4.0
	touch $@

%/.venv/installed: %/requirements.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install -q -r $<
	touch $@
