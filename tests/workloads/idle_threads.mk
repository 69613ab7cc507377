# Builds the idle process for the tests of looking at silent ones.

workloads: $(WORKLOADS)/idle_threads

$(WORKLOADS)/idle_threads: tests/workloads/idle_threads.c $(WORKLOADS)/workload.o
	mpicc.openmpi -std=c11 $(WORKLOAD_FLAGS) -pthread -Wl,--no-as-needed -o $@ $^
