# Builds the program for the tests of the findings about memory.

workloads: $(WORKLOADS)/memory_habits

$(WORKLOADS)/memory_habits: tests/workloads/memory_habits.cpp
	@mkdir -p $(@D)
	$(CXX) -std=c++17 $(filter-out -Wmissing-prototypes,$(WORKLOAD_FLAGS)) -o $@ $<
