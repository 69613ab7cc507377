# Builds the programs for the tests of the heap source.

HEAP_PROGRAMS := $(addprefix $(WORKLOADS)/,heap heap-static heap-jemalloc)
workloads: $(HEAP_PROGRAMS) $(WORKLOADS)/heap_temporary $(WORKLOADS)/libheap_pool.so

# Optimised, but every call of an allocator in the source is made.
$(WORKLOADS)/heap.o: tests/workloads/heap.cpp $(WORKLOAD_HEADERS)
	@mkdir -p $(@D)
	$(CXX) -std=c++17 $(filter-out -Wmissing-prototypes,$(WORKLOAD_FLAGS)) -O3 -fno-builtin \
		-c -o $@ $<

$(WORKLOADS)/heap-static: HEAP_LINKAGE := -static
$(WORKLOADS)/heap-jemalloc: HEAP_LINKAGE := -l:libjemalloc.a -Wl,--strip-debug
$(HEAP_PROGRAMS): $(WORKLOADS)/heap.o $(WORKLOADS)/workload.o
	$(CXX) -pthread -o $@ $^ $(HEAP_LINKAGE)

$(WORKLOADS)/heap_temporary: tests/workloads/heap_temporary.f90
	@mkdir -p $(@D)
	gfortran -O3 -g -o $@ $<
