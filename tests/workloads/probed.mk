# Builds the programs for the tests of finding, probing and timing a job's functions.

GO ?= go
EAGER_PROGRAMS := eager eager-fixed eager-static eager-static-pie
PART_LIBRARIES := libpart.so libpart-second.so libpart-eager.so

workloads: $(addprefix $(WORKLOADS)/,scripted patched cut_short bpf_ids hits timed stacks vector_tail unusual_calls \
	$(EAGER_PROGRAMS) $(PART_LIBRARIES))

$(WORKLOADS)/hits.o $(WORKLOADS)/scripted.o: WORKLOAD_FLAGS += -fcf-protection=full

# Functions stay in the order of the source, on which the second edition's layout depends.
$(WORKLOADS)/libpart-second.so: PART_FLAGS := -DSECOND_EDITION
$(WORKLOADS)/libpart-eager.so: PART_FLAGS := -DEAGER
$(addprefix $(WORKLOADS)/,$(PART_LIBRARIES)): tests/workloads/part.c $(WORKLOAD_HEADERS)
	@mkdir -p $(@D)
	$(CC) -std=c11 $(WORKLOAD_FLAGS) $(PART_FLAGS) -fno-toplevel-reorder -fPIC -shared \
		-Wl,--build-id,-soname,$(@F) -o $@ $<

$(WORKLOADS)/eager-fixed: LINKAGE := -no-pie
$(WORKLOADS)/eager $(WORKLOADS)/eager-fixed: $(WORKLOADS)/eager.o $(WORKLOADS)/libpart-eager.so
	$(CC) $(LINKAGE) -Wl,-rpath,'$$ORIGIN' -o $@ $^

$(WORKLOADS)/eager-static $(WORKLOADS)/eager-static-pie: $(WORKLOADS)/eager-%: \
		tests/workloads/eager.c tests/workloads/part.c $(WORKLOAD_HEADERS)
	@mkdir -p $(@D)
	$(CC) -std=c11 $(WORKLOAD_FLAGS) -DEAGER -fPIE -$* -o $@ $(filter %.c,$^)

$(WORKLOADS)/timed: tests/workloads/timed.cpp $(WORKLOADS)/workload.o $(WORKLOADS)/libpart.so
	$(CXX) -std=c++17 $(filter-out -Wmissing-prototypes,$(WORKLOAD_FLAGS)) \
		-Wl,-rpath,'$$ORIGIN' -o $@ $^

$(WORKLOADS)/stacks: tests/workloads/stacks.go
	CGO_ENABLED=0 GOCACHE=$(abspath $(BUILD))/go-cache $(GO) build -o $@ $<
