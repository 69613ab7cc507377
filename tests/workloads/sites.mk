# Builds the program that prints where probes would go, and the functions with known sites.

workloads: $(WORKLOADS)/list_sites

$(WORKLOADS)/list_sites: tests/workloads/list_sites.c $(LIBRARY)
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $< $(LIBRARY) $(LIBS)

# At a fixed address, so that the answers in the file need no relocation.
SITE_FIXTURES := $(addprefix $(BUILD)/tests/fixtures/sites.,plain unindexed go)
$(BUILD)/tests/fixtures/sites.unindexed: FIXTURE_FLAGS := -Wl,--no-eh-frame-hdr
$(BUILD)/tests/fixtures/sites.go: FIXTURE_FLAGS := -DGO
$(SITE_FIXTURES): tests/unit/fixtures/sites.S
	@mkdir -p $(@D)
	$(CC) -no-pie $(FIXTURE_FLAGS) -o $@ $<

$(BUILD)/tests/sites_test: | $(SITE_FIXTURES)
