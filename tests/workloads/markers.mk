# Builds the programs that set markers. tests/inject_markers.bats builds those that need NVTX.

workloads: $(addprefix $(WORKLOADS)/,markers_mstx markers_own markers_fortran)

MARKER_HEADERS := include/stepscope.h $(wildcard tests/workloads/devices/*.h) $(WORKLOAD_HEADERS)

$(WORKLOADS)/markers_mstx $(WORKLOADS)/markers_own: $(WORKLOADS)/markers_%: \
		tests/workloads/markers/%.cpp $(WORKLOADS)/workload.o $(MARKER_HEADERS)
	$(CXX) $(filter-out -Wmissing-prototypes,$(WORKLOAD_FLAGS)) -Iinclude -o $@ \
		$(filter-out %.h,$^) -ldl

$(WORKLOADS)/markers_fortran: tests/workloads/markers/own.f90 include/stepscope.h
	@mkdir -p $(@D)
	$(CC) -std=c99 -pedantic $(WORKLOAD_FLAGS) -c -x c -o $@.o include/stepscope.h
	gfortran -O2 -o $@ $< $@.o
