# Both main targets fetch uv into .tools when it is not installed.
UV := $(or $(shell command -v uv 2>/dev/null),$(CURDIR)/.tools/bin/uv)
RUN := "$(UV)" run --locked
PYTEST := $(RUN) pytest --numprocesses auto --maxprocesses 4 --dist loadfile

.PHONY: report test slow-test lint wheel-test lowest-test browser-test rivals-test uv

report: uv
	$(RUN) bnlab run

test: uv
	$(PYTEST) -m "not slow"

# Files start in the order of tests/conftest.py, and not by their numbers of tests.
slow-test: uv
	$(PYTEST) --no-loadscope-reorder -m slow

# It needs chromium and firefox-esr, on PATH or named by CHROMIUM and FIREFOX.
browser-test: uv
	$(RUN) pytest tests/reporting/in_browser.py tests/reporting/page_in_browsers.py

# It needs R with bnlearn, or micromamba to fetch them.
rivals-test: uv
	UV="$(UV)" bash .ci/rivals

lint: uv
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy
	$(RUN) lint-imports --no-cache

wheel-test: uv
	UV="$(UV)" bash .ci/wheel

# `make lowest-test TESTS=tests` runs the whole suite there.
lowest-test: uv
	UV="$(UV)" bash .ci/lowest $(TESTS)

# pip runs from / because pyenv's python3 obeys .python-version, whose Python may be missing.
uv:
	@test -x "$(UV)" \
	|| (cd / && python3 -m pip install --quiet --target "$(CURDIR)/.tools" uv) \
	|| curl -LsSf https://astral.sh/uv/install.sh | UV_UNMANAGED_INSTALL="$(CURDIR)/.tools/bin" sh
