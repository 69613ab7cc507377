# Builds the fuzzing harnesses: with replay.c for the tests, or with libFuzzer for tools/fuzz.

FUZZERS := $(patsubst tests/fuzz/%.c,$(BUILD)/tests/%,$(wildcard tests/fuzz/*_fuzz.c))
FUZZ_MAIN := $(BUILD)/tests/fuzz/replay.o

workloads: $(FUZZERS)

$(BUILD)/tests/fuzz/%.o: tests/fuzz/%.c
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

# Without debug information, which takes most of a link's time; the fuzzer's traces need it.
$(FUZZERS): $(BUILD)/tests/%: $(BUILD)/tests/fuzz/%.o $(filter %.o,$(FUZZ_MAIN)) $(LIBRARY)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) $(WRAPPED:%=-Wl,--wrap=%) $(filter-out %.o,$(FUZZ_MAIN)) \
		$(if $(findstring -fsanitize,$(ALL_CFLAGS)),,-Xlinker -S) -o $@ \
		$(filter %.o,$^) $(LIBRARY) $(LIBS)

$(BUILD)/tests/procfs_fuzz: WRAPPED := procfs_read
$(BUILD)/tests/replies_fuzz: WRAPPED := inspector_process_ensure inspector_process_end \
	debug_search_next
$(BUILD)/tests/recording_fuzz: $(if $(filter %.o,$(FUZZ_MAIN)),,$(BUILD)/tests/fuzz/mutate_rows.o)

# What seeds.sh runs and reads.
$(BUILD)/tests/recording_fuzz: | $(WORKLOADS)/made_up_cluster $(BUILD)/stepscope
$(BUILD)/tests/elf_fuzz: | $(SITE_FIXTURES)

-include $(wildcard $(BUILD)/tests/fuzz/*.d)
