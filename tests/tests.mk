# The tests, the demo and the benchmarks. tests/README.md describes them.

SEED ?= 1
CASES := $(BUILD)/cases
TALLY := $(BUILD)/tally.json
RUN_PYTEST = -B -m pytest -q -n auto --cases=$(CASES) --seed=$(SEED) $(PYTEST_FLAGS)
PYTEST = $(PYTHON) $(RUN_PYTEST)
# The newest of conda-forge, for the Python package. Debian 12 has neither pyarrow nor DuckDB.
FORGE ?= $(BUILD)/tools/forge
FORGE_PACKAGES := python pandas pyarrow python-duckdb matplotlib-base dask-core distributed pytest pytest-xdist
HAS_FORGE = $(or $(wildcard $(FORGE)/bin/python),$(shell command -v micromamba))
QUICK_SUITES := $(addprefix tests/suites/,e2e python released unit)

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(sort $(wildcard tests/suites/unit/test_*.c)))
DRIVERS := $(patsubst %.c,$(BUILD)/%,$(sort $(wildcard tests/tools/drivers/*.c)))
UNIT_SUPPORT := $(patsubst %.c,$(BUILD)/%.o,$(sort $(wildcard tests/suites/unit/support/*.c)))

.PHONY: test test-full test-forge test-slow test-kernel unit programs asan tsan coverage demo bench

test: programs asan tsan
	@rm -f $(TALLY)
	$(PYTEST) --build=$(BUILD) --tally=$(TALLY) -m 'not thorough' $(QUICK_SUITES)

# The emulated machine takes longest, so it starts first and the other tests run beside it.
test-full: test $(if $(HAS_FORGE),$(FORGE)/bin/python)
	$(PYTEST) --build=$(BUILD) --tally=$(TALLY) -m thorough tests/suites/e2e
	$(PYTEST) --build=$(BUILD) --tally=$(TALLY) tests/suites/kernel/test_quick_case.py tests/suites/full
	$(if $(HAS_FORGE),@$(MAKE) --no-print-directory test-forge FORGE_FLAGS=--tally=$(TALLY))

test-forge: $(BUILD)/pt2db $(FORGE)/bin/python
	$(FORGE)/bin/python $(RUN_PYTEST) --build=$(BUILD) $(FORGE_FLAGS) \
		$(addprefix tests/suites/,forge full/test_dask.py python)

$(FORGE)/bin/python:
	micromamba create -y -q -p $(abspath $(FORGE)) -c conda-forge $(FORGE_PACKAGES)

test-slow: $(BUILD)/pt2db
	$(PYTEST) --build=$(BUILD) tests/suites/slow

test-kernel: programs
	$(PYTEST) --build=$(BUILD) tests/suites/kernel

unit: $(UNIT_TESTS)
	@status=0; for test in $^; do $$test || status=1; done; exit $$status

programs: $(BUILD)/pt2db $(UNIT_TESTS) $(BUILD)/tests/tools/drivers/convert_in_pieces
	@:

# $(call flavour,NAME,FLAGS) is the arguments of a make that builds in $(BUILD)/NAME.
flavour = --no-print-directory BUILD=$(BUILD)/$1 CFLAGS='$2'
ASAN_FLAGS := -O1 -g1 -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all

asan: | $(AFTER_DEPS)
	$(MAKE) $(call flavour,asan,$(ASAN_FLAGS)) programs

tsan: | $(AFTER_DEPS)
	$(MAKE) $(call flavour,tsan,-O1 -g1 -fsanitize=thread) all

coverage: | $(AFTER_DEPS)
	$(MAKE) $(call flavour,coverage,-O0 --coverage -fprofile-update=atomic) programs
	find $(BUILD)/coverage -name '*.gcda' -delete
	$(PYTEST) --build=$(BUILD)/coverage -m 'not sanitized' $(QUICK_SUITES)
	gcovr --filter src/ --sort-uncovered --fail-under-line 90 --txt - \
		--html-details $(BUILD)/coverage/index.html $(BUILD)/coverage/src

demo: $(BUILD)/pt2db
	@sh tests/tools/demo/demo.sh $< "$$($(PYTHON) -B -m tests.generators.cases $(CASES) demo)" $(BUILD)/demo.db

bench: $(BUILD)/pt2db $(BUILD)/tests/tools/drivers/race_libipt $(if $(HAS_FORGE),$(FORGE)/bin/python)
	$(PYTHON) -B -m tests.tools.bench --build=$(BUILD) $(if $(HAS_FORGE),--forge=$(FORGE)/bin/python) \
		$(if $(BENCH_CASES),--cases=$(BENCH_CASES)) \
		$(if $(filter-out 0,$(EXPORTER)),--exporter) $(if $(BASELINE),--baseline=$(BASELINE)) \
		--other-cases $(OTHER_CASES) $(BENCH_FLAGS)

$(BUILD)/tests/suites/unit/%.o: PROJECT_CFLAGS += -Itests/suites/unit

$(BUILD)/tests/suites/unit/libsupport.a: $(UNIT_SUPPORT)
	@mkdir -p $(@D)
	rm -f $@ && $(AR) rcs $@ $^

$(UNIT_TESTS) $(DRIVERS): %: %.o $(BUILD)/tests/suites/unit/libsupport.a $(BUILD)/libpt2db.a
	$(CC) $(CFLAGS) $(if $(filter -ffat-lto-objects,$(CFLAGS)),-fno-lto) $(LDFLAGS) -o $@ $^ \
		-Wl,--as-needed -lcmocka -lZydis -lipt $(PROJECT_LIBS) $(LDLIBS)

-include $(UNIT_TESTS:=.d) $(DRIVERS:=.d) $(UNIT_SUPPORT:.o=.d)
