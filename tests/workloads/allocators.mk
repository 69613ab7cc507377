# Builds the programs for the tests and the benchmark of the library's heap.

workloads: $(addprefix $(WORKLOADS)/,churn libchurn.so churn_host libhungry_dlsym.so malloc_pairs \
	mpi_buffers)

$(WORKLOADS)/churn.o: tests/workloads/churn.cpp $(WORKLOAD_HEADERS)
	@mkdir -p $(@D)
	$(CXX) -std=c++17 $(filter-out -Wmissing-prototypes,$(WORKLOAD_FLAGS)) -fno-builtin -fPIC \
		-c -o $@ $<

$(WORKLOADS)/churn: $(WORKLOADS)/churn.o $(WORKLOADS)/workload.o
	$(CXX) -pthread -o $@ $^

# It takes the workloads' helpers from its host.
$(WORKLOADS)/libchurn.so: $(WORKLOADS)/churn.o
	$(CXX) -pthread -shared -o $@ $^

$(WORKLOADS)/churn_host: $(WORKLOADS)/churn_host.o $(WORKLOADS)/workload.o
	$(CC) -pthread -rdynamic -o $@ $^

$(WORKLOADS)/libhungry_dlsym.so: WORKLOAD_FLAGS += -fno-builtin

$(WORKLOADS)/mpi_buffers: tests/workloads/mpi_buffers.c $(WORKLOADS)/workload.o
	mpicc.openmpi -std=c11 $(WORKLOAD_FLAGS) -o $@ $^
