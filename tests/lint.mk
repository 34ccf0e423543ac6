# `make lint`. A C file is checked again only when it, a header of its own or the rules have changed.

CLANG_FORMAT ?= clang-format
CLANG_TIDY ?= clang-tidy

LINT_FILES := $(sort $(shell find src tests -name '*.[ch]' -o -name '*.cc'))
LINT_STAMPS := $(patsubst %,$(BUILD)/lint/%.ok,$(filter %.c %.cc,$(LINT_FILES)))
LINT_FLAGS = $(PROJECT_CFLAGS) -Itests/suites/unit
# With its default budget for each function, the analyzer takes several times as long.
TIDY_FLAGS := -fno-caret-diagnostics -Xclang -analyzer-config -Xclang max-nodes=25000
SHIPPED_PYTHON := src/python/pt2db $(wildcard src/packaging/*.py docs/*.py)
# Of the tests' own code only these declare their types, so they may call functions that do not.
TYPED_TESTS := tests/generators/vmpt tests/tools/kernel_checker
SHELL_SCRIPTS := .ci/run $(shell find src tests -name '*.sh' -o -name '*.bash')

.PHONY: lint lint-format lint-python lint-shell lint-layers
lint: lint-format lint-python lint-shell lint-layers $(LINT_STAMPS)

lint-format: | $(AFTER_DEPS)
	@$(CLANG_FORMAT) --dry-run --Werror $(LINT_FILES)

lint-python: | $(AFTER_DEPS)
	$(PYTHON) -m flake8 src tests docs
	$(PYTHON) -m mypy --cache-dir=$(BUILD)/lint/mypy $(SHIPPED_PYTHON)
	$(PYTHON) -m mypy --cache-dir=$(BUILD)/lint/mypy-tests --follow-imports=silent --allow-untyped-calls $(TYPED_TESTS)

lint-shell: | $(AFTER_DEPS)
	shellcheck $(SHELL_SCRIPTS)

# It reads the object files that checking the source leaves.
lint-layers: $(SOURCES:%=$(BUILD)/lint/%.ok)
	$(PYTHON) -B -m tests.tools.layers src $(BUILD)/lint/src docs/architecture.md

# The traced programs have flags of their own, and global functions that no header declares.
$(BUILD)/lint/tests/generators/softpt/workloads/%: LINT_FLAGS = -Wall -Wextra
$(BUILD)/lint/tests/generators/softpt/workloads/i386.c.ok: LINT_FLAGS = -Wall -Wextra -m32 -ffreestanding
$(BUILD)/lint/tests/generators/softpt/workloads/languages/exceptions.cc.ok: LINT_FLAGS = -Wall -Wextra -std=c++20
$(BUILD)/lint/tests/suites/e2e/shop.cc.ok: LINT_FLAGS = -Wall -Wextra -std=c++17 -Wno-unknown-attributes
$(BUILD)/lint/tests/generators/vmpt/%: LINT_FLAGS = -Wall -Wextra -Wno-unused-parameter

# clang-tidy also reports clang's warnings, so both compilers have their say.
$(LINT_STAMPS): $(BUILD)/lint/%.ok: % $(shell find .clang-tidy tests -name .clang-tidy) | $(AFTER_DEPS) $(TABLES)
	@mkdir -p $(@D)
	@echo lint $<
	@$(CC) $(LINT_FLAGS) -O2 -Werror -MMD -MP -MT $@ -MF $(@:.ok=.d) -c -o $(basename $(@:.ok=)).o $<
	@$(CLANG_TIDY) --quiet $< -- $(LINT_FLAGS) $(TIDY_FLAGS)
	@touch $@

-include $(LINT_STAMPS:.ok=.d)
