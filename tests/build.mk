# Builds the unit tests, and the workloads that the end-to-end tests trace.

UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/tests/%,$(wildcard tests/unit/*_test.c))

.PHONY: unit-tests test-headers
unit-tests: $(UNIT_TESTS)

$(BUILD)/tests/%_test: tests/unit/%_test.c $(LIBRARY)
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) $(LDFLAGS) -MMD -MP -o $@ $< $(LIBRARY) $(LIBS) -lcmocka

# Not optimised, so that each function in the source keeps a symbol and an address of its own.
SYMBOL_FIXTURES := $(addprefix $(BUILD)/tests/fixtures/symbols.,so pie fixed)
$(BUILD)/tests/fixtures/symbols.so: FIXTURE_FLAGS := -shared -fPIC
$(BUILD)/tests/fixtures/symbols.pie: FIXTURE_FLAGS := -pie -fPIE
$(BUILD)/tests/fixtures/symbols.fixed: FIXTURE_FLAGS := -no-pie -fno-PIE -Wl,-u,__executable_start
$(SYMBOL_FIXTURES): tests/unit/fixtures/symbols.cpp
	@mkdir -p $(@D)
	$(CXX) -O0 -Wall -Wextra $(if $(WERROR),-Werror) $(FIXTURE_FLAGS) -o $@ $<

$(BUILD)/tests/symbols_test: | $(SYMBOL_FIXTURES)

# A line COMMAND(MACRO) for each DRM and KFD command that the system's headers define.
# linux/kfd_ioctl.h includes <drm/drm.h>, which Debian installs under another name.
$(BUILD)/tests/uapi_commands.h: tests/unit/fixtures/uapi.h
	@mkdir -p $(@D)
	ln -sfn $(shell $(PKG_CONFIG) --variable=includedir libdrm)/libdrm $(BUILD)/drm
	$(CC) -isystem $(BUILD) -E -dM -o $@.macros $<
	sed -nE 's/^#define ((DRM_IOCTL|AMDKFD_IOC)_\w+) (DRM|AMDKFD)_IO[RW]* ?\(.*/COMMAND(\1)/p' $@.macros >$@

test-headers $(BUILD)/tests/ioctl_names_test: $(BUILD)/tests/uapi_commands.h

-include $(UNIT_TESTS:=.d)
include tests/workloads/build.mk
-include $(filter-out %/build.mk,$(wildcard tests/workloads/*.mk))
include tests/fuzz/build.mk

# stepscope and its tests under ASan and UBSan, in a folder of their own. What runs in the kernel
# or in a job has no sanitizer, and is taken from the plain build.
SANITIZED := BUILD=$(BUILD)/sanitized PLAIN=$(BUILD) SKELETONS= CPPFLAGS='-isystem $(BUILD)' WERROR= \
	WORKLOADS=$(BUILD)/sanitized/prerequisites \
	CFLAGS='-Og -g1 -fno-omit-frame-pointer -fsanitize=address,undefined,float-cast-overflow'

.PHONY: sanitized sanitized-stepscope sanitized-programs
sanitized: all workloads
	$(MAKE) $(SANITIZED) sanitized-programs

sanitized-stepscope: all
	$(MAKE) $(SANITIZED) $(BUILD)/sanitized/stepscope

ifdef PLAIN
sanitized-programs: $(BUILD)/stepscope unit-tests $(FUZZERS)
	ln -f $(PLAIN)/libstepscope.so $(BUILD)/
	ln -sfn ../workloads $(BUILD)/workloads

$(BUILD)/stepscope $(UNIT_TESTS) $(FUZZERS): $(BUILD)/sanitizer_log.o
$(UNIT_TESTS): private LIBS += $(BUILD)/sanitizer_log.o
$(BUILD)/sanitizer_log.o: tests/sanitizer_log.c
	@mkdir -p $(@D)
	$(CC) -std=c11 -D_GNU_SOURCE -O2 $(WARNINGS) -DSANITIZER_LOG='"$(abspath $(@D))/reports"' -c -o $@ $<
endif
