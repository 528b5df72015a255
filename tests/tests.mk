# Testing, linting and measuring. FILES limits `test`, `sanitize` and `lint` to some files or folders.

# Debian's own, which sees Debian's numpy and pandas.
PYTHON ?= /usr/bin/python3
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*_test.c))
TEST_SUPPORT := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/support/*.c))

.PHONY: test test-packages sanitize coverage bench lint lint-format lint-python

$(BUILD)/tests/unit/%_test: $(BUILD)/tests/unit/%_test.o $(TEST_SUPPORT) $(BUILD)/libnabla.a
	$(CXX) $(LDFLAGS) $^ $(LDLIBS) $(shell pkg-config --libs check) -o $@

$(BUILD)/tests/%.o: CPPFLAGS += -Itests

chosen = $(if $(FILES),$(filter $(FILES) $(patsubst %,%/%,$(FILES:/=)),$1),$1)
CHOSEN_UNIT_TESTS = $(patsubst %.c,$(BUILD)/%,$(call chosen,$(wildcard tests/unit/*_test.c)))

test-packages:
	$(call install_missing,$(BUILD_PACKAGES) $(LOADED_PACKAGES) $(OPTIONAL_PACKAGES) $(TEST_PACKAGES))

test: test-packages
	@$(MAKE) -s $(JOBS) $(if $(filter-out tests/unit%,$(or $(FILES),all)),all) $(CHOSEN_UNIT_TESTS)
	@$(PYTHON) -B -m tests.runner --build $(BUILD) $(FILES)

sanitize:
	@$(MAKE) test BUILD=$(BUILD)/sanitize OPTIMISE=-O1 \
		SANITIZE='-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer'

coverage:
	@mkdir -p $(BUILD)/coverage && find $(BUILD)/coverage -name '*.gcda' -delete
	@$(MAKE) test BUILD=$(BUILD)/coverage OPTIMISE=-O1 SANITIZE=--coverage
	@$(PYTHON) -B -m tests.runner.coverage $(call beside_cc,gcov) $(BUILD)/coverage

bench:
	@$(MAKE) -s $(JOBS) all
	@$(PYTHON) -B tests/bench/compare --nabla $(BUILD)/nabla $(ARGS)

LINTED = $(call chosen,$(shell find src tests -type f))
LINTED_C = $(filter %.c %.cpp %.h,$(LINTED))
LINTED_PYTHON = $(filter %.py tests/bench/compare,$(LINTED))
TYPED_PYTHON = $(filter-out tests/system/%,$(LINTED_PYTHON))
# Debian 12 has no ruff; .ci/run puts it and mypy here.
LINT_TOOLS := $(HOME)/.cache/nabla-lint

lint:
	$(call install_missing,$(BUILD_PACKAGES) $(LOADED_PACKAGES) check clang-format-22 clang-tidy-22)
	@$(MAKE) -s -k -O $(JOBS) lint-format lint-python $(addprefix tidy/,$(filter-out %.h,$(LINTED_C)))

lint-format:
	$(if $(LINTED_C),clang-format-22 --dry-run -Werror $(LINTED_C))

lint-python: export PATH := $(PATH):$(LINT_TOOLS)/bin
lint-python:
	$(if $(LINTED_PYTHON),ruff check -q $(LINTED_PYTHON) && ruff format -q --diff $(LINTED_PYTHON))
	$(if $(TYPED_PYTHON),mypy --strict --ignore-missing-imports --no-error-summary --cache-dir $(BUILD)/mypy $(TYPED_PYTHON))

# Clang reads GCC's omp.h, less one attribute that it does not know; its own would displace other versions of libomp.
OPENMP_FOR_CLANG = -fopenmp -isystem $(BUILD)/lint '-D__malloc__(release)='

$(BUILD)/lint/omp.h:
	install -D -m 644 $(shell $(CC) -print-file-name=include/omp.h) $@

tidy/%.c: $(GRAMMAR) $(BUILD)/stdlib.nabla $(BUILD)/lint/omp.h
	clang-tidy-22 --quiet $*.c -- $(CPPFLAGS) -Itests -std=c23 $(OPENMP_FOR_CLANG)

tidy/%.cpp:
	clang-tidy-22 --quiet $*.cpp -- $(filter-out --embed-dir=%,$(CPPFLAGS)) -std=c++23

-include $(UNIT_TESTS:=.d) $(TEST_SUPPORT:.o=.d)
