# `make demo` and `make test` work as the first command in a fresh clone, on a machine without ROS.
VENV := .venv
# The newest Python for which rclpy, ONNX Runtime and Ray have wheels.
PYTHON := python$(file <.python-version)
# ROS stays on this machine, and a sourced ROS install stays out of the environment.
export ROS_AUTOMATIC_DISCOVERY_RANGE := LOCALHOST
unexport PYTHONPATH AMENT_PREFIX_PATH CMAKE_PREFIX_PATH LD_LIBRARY_PATH _ROS_WHEELS_BOOTSTRAP_COMPLETE

BUILT_FROM := CMakeLists.txt package.xml pyproject.toml $(shell find action cmake msg srv -type f 2>/dev/null)

.PHONY: demo test setup lint colcon lock

demo: setup
	$(VENV)/bin/tactile demo

test: $(VENV)/.test
	$(VENV)/bin/python -m pytest $(PYTEST)

lint: $(VENV)/.test
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports

colcon: $(VENV)/.test
	scripts/check_colcon $(VENV)

setup: $(VENV)/.package

$(VENV)/.python: .python-version
	scripts/system_packages demo
	$(PYTHON) -m venv --clear $(VENV)
	touch $@

$(VENV)/.libraries: $(VENV)/.python requirements/demo.txt
	$(VENV)/bin/pip install --quiet "$$(grep '^uv==' requirements/demo.txt)"
	$(VENV)/bin/uv pip install --quiet --python $(VENV) --no-deps -r requirements/demo.txt
	touch $@

# The messages are built once. The Python code runs from the checkout, so edits need no rebuild.
$(VENV)/.package: $(VENV)/.libraries $(BUILT_FROM)
	TACTILE_MESSAGES_ONLY=1 $(VENV)/bin/uv pip install --quiet --python $(VENV) \
		--no-deps --no-build-isolation --no-cache --reinstall .
	pwd > "$$($(VENV)/bin/python -c 'import site; print(site.getsitepackages()[0])')/tactile_checkout.pth"
	touch $@

# pip, since it honours a local wheel cache or a CPU-only index for torch.
$(VENV)/.test: $(VENV)/.package requirements/test.txt
	scripts/system_packages test
	$(VENV)/bin/uv pip install --quiet --python $(VENV) --no-deps -r requirements/test.txt
	$(VENV)/bin/pip install --quiet -r requirements/torch.txt
	touch $@

lock: setup
	scripts/lock $(VENV)
