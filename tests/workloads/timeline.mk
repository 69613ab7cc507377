# Builds the workload of tests/timeline.bats and tests/csv.bats.

workloads: $(WORKLOADS)/timeline

$(WORKLOADS)/timeline: tests/workloads/timeline.cpp $(WORKLOADS)/workload.o \
		$(WORKLOADS)/libstand_ins.so $(DEVICE_HEADERS)
	$(CXX) $(DEVICE_FLAGS) -Wl,-rpath,'$$ORIGIN' -o $@ $(filter-out %.h,$^)
