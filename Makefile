# `make run` sets up, builds and opens the REPL; README.md lists the other targets.

VERSION := 0.1.0
PREFIX ?= /usr/local
BUILD ?= build
OPTIMISE ?= -O2
ifeq ($(origin CC),default)
CC := gcc
endif

LIBRARIES := glib-2.0 jansson readline
WARNINGS := -Wall -Wextra -Werror
CPPFLAGS += -Isrc -I$(BUILD) -D_GNU_SOURCE -DNABLA_VERSION='"$(VERSION)"' \
	$(patsubst -I%,-isystem %,$(shell pkg-config --cflags-only-I $(LIBRARIES) cairo 2>/dev/null))
COMMON := $(OPTIMISE) -g $(WARNINGS) -fopenmp -fno-math-errno $(SANITIZE)
CFLAGS += -std=c23 $(COMMON)
CXXFLAGS += -std=c++23 -fno-exceptions -fno-rtti $(COMMON)
LDFLAGS += -fopenmp -static-libstdc++ -static-libgcc -Wl,--as-needed,--gc-sections $(SANITIZE)
LDLIBS += $(shell pkg-config --libs $(LIBRARIES) 2>/dev/null) -lcsv -lmvec -lm

SOURCES := $(wildcard src/*/*.c src/*/*/*.c src/*/*.cpp)
GRAMMAR := $(patsubst %.y,$(BUILD)/%.c,$(wildcard grammar/*.y)) $(patsubst %.l,$(BUILD)/%.c,$(wildcard grammar/*.l))
OBJECTS := $(patsubst %,$(BUILD)/%.o,$(basename $(SOURCES))) $(GRAMMAR:.c=.o)
MAIN := $(BUILD)/src/cli/main.o
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*_test.c))
TEST_SUPPORT := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/support/*.c))

.PHONY: all clean
.SECONDARY:
.DELETE_ON_ERROR:

all: $(BUILD)/nabla

$(BUILD)/nabla: $(MAIN) $(BUILD)/libnabla.a
	$(CXX) $(LDFLAGS) $^ $(LDLIBS) -o $@

$(BUILD)/libnabla.a: $(filter-out $(MAIN),$(OBJECTS))
	@rm -f $@
	@$(AR) rcsT $@ $^

$(BUILD)/%.o: %.c | $(GRAMMAR)
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/%.o: %.cpp
	@mkdir -p $(@D)
	$(CXX) $(CPPFLAGS) $(CXXFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/grammar/%.o: $(BUILD)/grammar/%.c | $(GRAMMAR)
	$(CC) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/grammar/%.c: grammar/%.y
	@mkdir -p $(@D)
	bison -Wall -Werror --header=$(@:.c=.h) -o $@ $<

$(BUILD)/grammar/%.c: grammar/%.l
	@mkdir -p $(@D)
	flex --header-file=$(@:.c=.h) -o $@ $<

# The library is embedded as one text, each file under a line that names it.
$(BUILD)/stdlib.nabla: $(sort $(wildcard stdlib/*.nabla)) stdlib
	@mkdir -p $(@D)
	awk 'FNR == 1 { print "#file " FILENAME } 1' $(filter %.nabla,$^) </dev/null >$@

$(BUILD)/src/interp/library.o: $(BUILD)/stdlib.nabla
CPPFLAGS += --embed-dir=$(BUILD) --embed-dir=src

$(BUILD)/tests/unit/%_test: $(BUILD)/tests/unit/%_test.o $(TEST_SUPPORT) $(BUILD)/libnabla.a
	$(CXX) $(LDFLAGS) $^ $(LDLIBS) $(shell pkg-config --libs check) -o $@

$(BUILD)/tests/%.o: CPPFLAGS += -Itests

clean:
	rm -rf $(BUILD)

-include $(wildcard src/*/flags.mk src/*/*/flags.mk) $(OBJECTS:.o=.d) $(UNIT_TESTS:=.d) $(TEST_SUPPORT:.o=.d)
