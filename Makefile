PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo serve test lint benchmark schema programs

demo: .venv/installed
	$(BIN)/scrapy crawl wndl -a script=amazon.xml -O books.json

serve: .venv/installed-manager
	$(BIN)/wndl serve scripts/agents.toml

test: .venv/installed-dev programs
	$(BIN)/pytest -n auto

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

benchmark: .venv/installed-dev programs .venv/rivals/installed
	.venv/rivals/bin/python benchmarks/catalogue/speed.py
	$(BIN)/python benchmarks/catalogue/memory.py
	$(BIN)/python -m benchmarks.typed_feeds

schema: .venv/installed
	$(BIN)/wndl check --xsd > wndl_scrapy/language/wndl.xsd

programs:
	@sh .ci/install-programs

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	$(BIN)/python -m compileall -q wndl_scrapy
	touch $@

.venv/installed-%: .venv/installed
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[$*]'
	touch $@

# Apart, as the rivals pin libraries of their own, some of which Scrapy would import.
.venv/rivals/installed: .venv/installed
	$(PYTHON) -m venv .venv/rivals
	.venv/rivals/bin/pip install --quiet --disable-pip-version-check --editable '.[benchmark]'
	touch $@
