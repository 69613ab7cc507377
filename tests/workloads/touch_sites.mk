# Builds the programs for the tests of the sites of first touches and regions.

workloads: $(addprefix $(WORKLOADS)/,touch_sites liblibrary_array.so temporary triad)

$(WORKLOADS)/triad: tests/workloads/triad.c $(WORKLOADS)/workload.o
	gcc -std=c11 $(WORKLOAD_FLAGS) -O3 -fopenmp -o $@ $^

$(WORKLOADS)/temporary: tests/workloads/temporary.f90
	@mkdir -p $(@D)
	gfortran -O3 -g -J $(@D) -o $@ $<
