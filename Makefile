# Needs only Python 3.10+ and make. Each environment is built on first use from its lock file.
PYTHON ?= python3
UV := .venv-uv/bin/uv
export UV_PYTHON_DOWNLOADS := never
LOCK := $(UV) pip compile --quiet --universal --python-version 3.10 --no-header --no-annotate
OLDEST := --override requirements/oldest.in
JAZZY := env NUMBA_BOUNDSCHECK=1 .venv-jazzy/bin/pytest
KILTED := .venv/bin/pytest --ignore test/test_install.py
NICE := nice -n 19

.PHONY: demo environments test test-live test-install test-kilted test-jazzy lint bench bench-frames docs film site lock

demo: .venv/.ready
	.venv/bin/dls_ik demo $(ARGS)

environments: .venv/.ready .venv-jazzy/.ready .venv-system/.ready .venv-site/.ready

test: environments
	$(MAKE) --no-print-directory --jobs=3 --keep-going --output-sync=target test-live test-install test-jazzy test-kilted lint site

# Real processes on the real clock. They run one at a time, and mostly wait. Two other jobs give way to them.
test-live:
	$(JAZZY) -m "live and not once"
	$(KILTED) -m "live and (once or both)"

test-install:
	$(NICE) .venv/bin/pytest test/test_install.py

test-kilted:
	$(NICE) $(KILTED) -m "not live and (once or both)"

test-jazzy:
	$(NICE) $(JAZZY) -m "not live and not once"

lint: .venv/.ready
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	$(NICE) .venv/bin/mypy

bench: .venv-bench/.ready .venv-placo/.ready
	.venv-bench/bin/python -m benchmarks $(ARGS)

# It builds a message type, with the tests' tools.
bench-frames: .venv/.ready
	.venv/bin/python -m benchmarks frames

docs: .venv/.ready
	.venv/bin/python docs/write_parameters.py > docs/parameters.md
	.venv/bin/python docs/write_api.py > docs/api.md
	.venv/bin/python docs/draw_gains.py

# The README's moving picture. It needs Chromium.
film: .venv/.ready
	.venv/bin/python docs/film_demo.py

site: .venv-site/.ready
	.venv-site/bin/mkdocs build

lock: $(UV)
	$(LOCK) pyproject.toml requirements/dev.in -o requirements/dev.txt \
		--extra ros --extra viewer --extra joystick --extra study
	$(LOCK) pyproject.toml requirements/jazzy.in -o requirements/jazzy.txt --extra ros-jazzy $(OLDEST)
	$(LOCK) requirements/system.in -o requirements/system.txt $(OLDEST)
	$(LOCK) pyproject.toml requirements/bench.in -o requirements/bench.txt --extra ros --extra viewer
	$(LOCK) pyproject.toml requirements/placo.in -o requirements/placo.txt
	$(LOCK) requirements/site.in -o requirements/site.txt

$(UV):
	$(PYTHON) -m venv .venv-uv
	.venv-uv/bin/pip install --quiet uv==0.13.15

define environment
	$(UV) venv --quiet --clear --python .venv-uv/bin/python $(@D)
	$(UV) pip install --quiet $(1) --python $(@D) --no-deps -r $<
endef

# These start many processes, each of which would compile every module again under PYTHONDONTWRITEBYTECODE.
define with_this_package
	$(call environment,--compile-bytecode)
	$(UV) pip install --quiet --python $(@D) --no-deps --editable .
	$(@D)/bin/python -m compileall -q ros_dls_ik benchmarks
	touch $@
endef

.venv/.ready: requirements/dev.txt setup.py | $(UV)
	$(with_this_package)

.venv-system/.ready .venv-site/.ready: .venv-%/.ready: requirements/%.txt | $(UV)
	$(environment)
	touch $@

.venv-%/.ready: requirements/%.txt setup.py | $(UV)
	$(with_this_package)
