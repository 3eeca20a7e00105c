# Needs Python 3.11 or newer, make and a C compiler. Everything else goes into $(VENV).
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet
C_FILES := $(wildcard csrc/*.[ch] csrc/*/*.[ch] fuzz/*.[ch])
NATIVE := pyproject.toml CMakeLists.txt $(wildcard csrc/* csrc/*/*)
WERROR := -Ccmake.define.SPARSEL_WERROR=$(if $(CI),ON,OFF)

.PHONY: demo test lint bench sanitize fuzz package clean

demo: $(VENV)/.built
	$(BIN)/sparsel convert samples/visits.tns -e csf:2,0,1 -o $(VENV)/visits.spl --quiet
	$(BIN)/sparsel show $(VENV)/visits.spl

test: $(VENV)/.test $(VENV)/.built
	$(BIN)/pytest -n auto --dist loadgroup $(ARGS)

lint: $(VENV)/.test $(VENV)/.built $(VENV)/.lint-tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/clang-format --dry-run --Werror $(C_FILES)

bench: $(VENV)/.test $(VENV)/.built
	$(BIN)/python benchmarks/run.py $(ARGS)

sanitize: $(VENV)/.test $(VENV)/.built
	tests/sanitize $(VENV) $(ARGS)

fuzz: $(VENV)/.built
	fuzz/run $(ARGS)

package: $(VENV)/.built
	tests/package $(VENV)

clean:
	rm -rf $(VENV) build dist

$(VENV)/.pip:
	$(PYTHON) -m venv $(VENV)
	$(PIP) 'pip>=25.1'
	touch $@

$(VENV)/.built: $(VENV)/.pip $(NATIVE)
	$(PIP) $(WERROR) --editable .
	$(BIN)/python -m compileall -q engine cli
	touch $@

# Targets name this before .built, which it makes too, so that the C is compiled once.
$(VENV)/.test: $(VENV)/.test-tools
	$(PIP) $(WERROR) --editable '.[all]'
	$(BIN)/python -m compileall -q engine cli
	touch $@ $(VENV)/.built

$(VENV)/.%-tools: $(VENV)/.pip pyproject.toml
	$(PIP) --group $*
	touch $@
