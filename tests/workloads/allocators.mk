# Builds the programs for the tests and the benchmark of the library's heap.

workloads: $(addprefix $(WORKLOADS)/,churn libchurn.so churn_host libhungry_dlsym.so malloc_pairs \
	mpi_buffers libown_new.so libearly_load.so)

$(WORKLOADS)/churn.o: tests/workloads/churn.cpp $(WORKLOAD_HEADERS)
	@mkdir -p $(@D)
	$(CXX) -std=c++17 $(filter-out -Wmissing-prototypes,$(WORKLOAD_FLAGS)) -fno-builtin -fPIC \
		-c -o $@ $<

$(WORKLOADS)/churn: $(WORKLOADS)/churn.o $(WORKLOADS)/workload.o
	$(CXX) -pthread -o $@ $^

# It takes the workloads' helpers from its host.
$(WORKLOADS)/libchurn.so: $(WORKLOADS)/churn.o
	$(CXX) -pthread -shared -o $@ $^

# As distributions link it: its own calls stay within it.
$(WORKLOADS)/libown_new.so: tests/workloads/own_new.cpp
	@mkdir -p $(@D)
	$(CXX) -std=c++17 $(filter-out -Wmissing-prototypes,$(WORKLOAD_FLAGS)) -fPIC -shared \
		-Wl,-Bsymbolic-functions -o $@ $<

$(WORKLOADS)/churn_host: $(WORKLOADS)/churn_host.o $(WORKLOADS)/workload.o
	$(CC) -pthread -rdynamic -o $@ $^

$(WORKLOADS)/libhungry_dlsym.so: WORKLOAD_FLAGS += -fno-builtin

$(WORKLOADS)/mpi_buffers: tests/workloads/mpi_buffers.c $(WORKLOADS)/workload.o
	mpicc.openmpi -std=c11 $(WORKLOAD_FLAGS) -o $@ $^
