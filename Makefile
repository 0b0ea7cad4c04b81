PYTHON ?= python3
PEER_PYTHON ?= python3.12
BIN := .venv/bin

.PHONY: demo test browser peer

demo: .venv/installed
	$(BIN)/signscribe demo

test: .venv/installed browser
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadgroup

# The studio's tests drive the Chromium on the PATH, or else Playwright's own.
browser: .venv/installed
	command -v chromium || { [ "$$(id -u)" = 0 ] && apt-get update -qq && apt-get install -y -qq chromium; } \
		|| $(BIN)/playwright install chromium

.venv/installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 15) or sys.exit("signscribe needs Python 3.15 or later. Name one with: make PYTHON=python3.15")'
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install -e ".[train,dev]"
	touch $@

# MediaPipe Holistic, which benchmarks/speed.py runs beside signscribe. It needs Python 3.12 or earlier.
peer:
	$(PEER_PYTHON) -m venv .venv-peer
	.venv-peer/bin/pip install --no-deps mediapipe==0.10.21
	.venv-peer/bin/pip install "numpy<2" absl-py attrs av flatbuffers matplotlib "protobuf<5" "opencv-contrib-python-headless<4.11"
