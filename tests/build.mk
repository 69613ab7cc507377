# Builds the unit tests, and the workloads that the end-to-end tests trace.

UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/tests/%,$(wildcard tests/unit/*_test.c))

.PHONY: unit-tests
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

-include $(UNIT_TESTS:=.d)
-include tests/workloads/build.mk
