PYTHON ?= python3
BIN := .venv/bin
# A photo by danielbuechele, CC BY 2.0, that scikit-learn ships.
PHOTOS = $$($(BIN)/python -c "import sysconfig; print(sysconfig.get_path('purelib'))")/sklearn/datasets/images

.PHONY: demo test test-slow lint benchmark

demo: .venv/installed
	@cd "$(PHOTOS)" && "$(CURDIR)/$(BIN)/emotion-tf" predict china.jpg

test: .venv/installed-dev
	$(BIN)/python -m pytest -m "not slow"

# The page's test needs `chromium` on PATH.
test-slow: .venv/installed-dev
	$(BIN)/python -m pytest -m slow

benchmark: .venv/installed-dev
	$(BIN)/python -m benchmarks

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: setup.py | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/installed-dev: setup.py | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[dev]'
	@touch $@ .venv/installed
