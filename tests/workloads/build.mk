# Builds the programs with known answers that the scenario tests, the benchmark and the demo trace.

WORKLOADS := $(BUILD)/workloads
WORKLOAD_FLAGS := -D_GNU_SOURCE -O2 -g -pthread $(WARNINGS)
WORKLOAD_SUPPORT := $(WORKLOADS)/workload.o $(WORKLOADS)/nodes.o
WORKLOAD_HEADERS := $(wildcard tests/workloads/*.h)
WORKLOAD_PROGRAMS := fake_driver family faults fill ioctls placement regions simulation solver steps

.PHONY: workloads
workloads: $(addprefix $(WORKLOADS)/,$(WORKLOAD_PROGRAMS) libplugin.so)

$(WORKLOADS)/%.o: tests/workloads/%.c $(WORKLOAD_HEADERS)
	@mkdir -p $(@D)
	$(CC) -std=c11 $(WORKLOAD_FLAGS) -c -o $@ $<

# Lazy binding would add page faults of its own to the first call of each function.
$(WORKLOADS)/%: $(WORKLOADS)/%.o $(WORKLOAD_SUPPORT)
	$(CC) -pthread -Wl,-z,now -o $@ $^

# Stripped, as vendors' libraries are.
$(WORKLOADS)/lib%.so: tests/workloads/%.c $(WORKLOAD_HEADERS)
	@mkdir -p $(@D)
	$(CC) -std=c11 $(WORKLOAD_FLAGS) -fPIC -shared -s -Wl,-soname,$(@F) -o $@ $<

$(WORKLOADS)/solver: tests/workloads/solver.cpp $(WORKLOADS)/workload.o $(WORKLOADS)/libruntime.so
	$(CXX) $(filter-out -Wmissing-prototypes,$(WORKLOAD_FLAGS)) -Wl,-rpath,'$$ORIGIN' \
		-o $@ $^ -ldl
