# Builds the MPI job for the tests of several ranks, and its stand-in for NCCL.

workloads: $(WORKLOADS)/lockstep

$(WORKLOADS)/lockstep: tests/workloads/lockstep.c $(WORKLOADS)/workload.o \
		$(WORKLOADS)/liblockstep_device.so
	mpicc.openmpi -std=c11 $(WORKLOAD_FLAGS) -Wl,-rpath,'$$ORIGIN' -Wl,--no-as-needed -o $@ $^
