# `make run` sets up, builds and opens the REPL; README.md lists the other targets.

VERSION := 0.1.0
PREFIX ?= /usr/local
BUILD ?= build
OPTIMISE ?= -O2
ifeq ($(origin CC),default)
CC := $(if $(shell command -v gcc-16),gcc-16,gcc)
endif
# Another program of the same GCC.
beside_cc = $(shell echo '$(lastword $(CC))' | sed 's/\(.*\)gcc/\1$1/')
ifeq ($(origin CXX),default)
CXX := $(call beside_cc,g++)
endif

# Debian's packages. Those in LOADED_PACKAGES are loaded on first use, so the linker never sees them.
BUILD_PACKAGES := bison flex pkgconf libglib2.0-dev libjansson-dev libreadline-dev libcsv-dev libfast-float-dev \
	librandom123-dev libmpfr-dev libcairo2-dev libsuitesparse-dev libmpich-dev
LOADED_PACKAGES := libopenblas0 libgsl27 libmpfr6 libcairo2 libpng16-16 fonts-dejavu-core libldl2 libamd2
OPTIONAL_PACKAGES := mpich libmpich12
TEST_PACKAGES := check python3 python3-numpy python3-pandas graphviz dpkg-dev patchelf git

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

.PHONY: all run tools install uninstall deb dist clean
.SECONDARY:
.DELETE_ON_ERROR:
MAKEFLAGS += --no-print-directory
# For a make within make: one job for each core, unless the user has chosen.
JOBS = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

# Those of a list of packages that are not installed. Off Debian, the compiler says what is missing.
missing = $(if $(shell command -v dpkg-query),$(filter-out $(shell dpkg-query -W \
	-f '$${db:Status-Status}=$${Package}\n' $1 2>/dev/null | sed -n 's/^installed=//p'),$1))
SUDO = $(if $(filter 0,$(shell id -u)),,sudo)
install_missing = @packages='$(call missing,$1)'; [ -z "$$packages" ] || { echo "Installing $$packages"; \
	$(SUDO) apt-get update -qq && \
	$(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-remove --no-install-recommends $$packages; }

all: $(BUILD)/nabla

run:
	$(call install_missing,$(BUILD_PACKAGES) $(LOADED_PACKAGES))
	@$(MAKE) -s $(JOBS) all
	@exec $(BUILD)/nabla $(ARGS)

tools:
	@[ "$$(echo __GNUC__ | $(CC) -E -P -)" -ge 16 ] 2>/dev/null || \
		{ echo "nabla needs GCC 16 or later, and $(CC) is not; name yours with CC=... CXX=..." >&2; exit 1; }
	@packages='$(call missing,$(BUILD_PACKAGES) $(LOADED_PACKAGES))'; [ -z "$$packages" ] || \
		{ echo "Missing packages: $$packages" >&2; echo "Install them with apt-get, or let 'make run' do it." >&2; exit 1; }

$(OBJECTS) $(GRAMMAR): | tools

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
$(BUILD)/stdlib.nabla: $(sort $(wildcard stdlib/*.nabla)) $(wildcard stdlib)
	@mkdir -p $(@D)
	awk 'FNR == 1 { print "#file " FILENAME } 1' $(filter %.nabla,$^) </dev/null >$@

$(BUILD)/src/interp/library.o: $(BUILD)/stdlib.nabla
CPPFLAGS += --embed-dir=$(BUILD) --embed-dir=src

MANUAL := $(wildcard docs/nabla.1)

install:
	@$(MAKE) $(JOBS) all
	install -D -s $(BUILD)/nabla "$(DESTDIR)$(PREFIX)/bin/nabla"
	$(if $(MANUAL),install -D -m 644 $(MANUAL) "$(DESTDIR)$(PREFIX)/share/man/man1/nabla.1")

uninstall:
	rm -f "$(DESTDIR)$(PREFIX)/bin/nabla" "$(DESTDIR)$(PREFIX)/share/man/man1/nabla.1"

STAGE := $(BUILD)/deb/debian/nabla
MAINTAINER ?= The nabla maintainers <nabla@example.invalid>
COMMA := ,
listed = $(subst $() ,$(COMMA) ,$(strip $1))

# A compiler from outside Debian brings its own libgomp, and may leave a path to it in the binary. The package must
# depend on Debian's.
deb:
	$(call install_missing,$(BUILD_PACKAGES) $(LOADED_PACKAGES) dpkg-dev patchelf)
	rm -rf $(BUILD)/deb
	@$(MAKE) install DESTDIR=$(STAGE) PREFIX=/usr
	patchelf --remove-rpath $(STAGE)/usr/bin/nabla
	$(if $(MANUAL),gzip -9n $(STAGE)/usr/share/man/man1/nabla.1)
	install -D -m 644 LICENSE $(STAGE)/usr/share/doc/nabla/copyright
	$(if $(wildcard examples/*.nabla),install -D -m 644 -t $(STAGE)/usr/share/doc/nabla/examples examples/*.nabla)
	install -d $(STAGE)/DEBIAN
	printf '%s\n' 'Source: nabla' 'Section: math' 'Priority: optional' 'Maintainer: $(MAINTAINER)' '' \
		'Package: nabla' 'Architecture: any' 'Depends: $${shlibs:Depends}, $(call listed,$(LOADED_PACKAGES))' \
		'Recommends: gcc, libc6-dev' 'Suggests: $(call listed,$(OPTIONAL_PACKAGES))' \
		'Description: language for derivatives and optimisation' \
		' Type a function or a loss as on paper, get its exact derivatives,' \
		' and run any optimizer on it.' >$(BUILD)/deb/debian/control
	printf '%s\n' 'nabla ($(VERSION)) unstable; urgency=medium' '' '  * See CHANGELOG.md.' '' \
		' -- $(MAINTAINER)  $(shell date -R)' >$(BUILD)/deb/debian/changelog
	cd $(BUILD)/deb && dpkg-shlibdeps -l/usr/lib/$$(dpkg-architecture -qDEB_HOST_MULTIARCH) debian/nabla/usr/bin/nabla
	cd $(BUILD)/deb && dpkg-gencontrol -Pdebian/nabla
	dpkg-deb --root-owner-group --build $(STAGE) $(BUILD)

dist:
	@mkdir -p $(BUILD)
	git archive --prefix=nabla-$(VERSION)/ -o $(BUILD)/nabla-$(VERSION).tar.gz HEAD

clean:
	rm -rf $(BUILD)

include tests/tests.mk
-include $(wildcard src/*/flags.mk src/*/*/flags.mk) $(OBJECTS:.o=.d)
