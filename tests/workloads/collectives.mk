# Builds the programs for the tests of MPI, NCCL and HCCL.

MPI_LIBRARIES := openmpi mpich

workloads: $(addprefix $(WORKLOADS)/,device_collectives libdevice_stand_in.so \
	$(addprefix mpi_calls.,$(MPI_LIBRARIES)) $(addprefix mpi_bindings.,$(MPI_LIBRARIES)) \
	mpi_unknown.OTHER mpi_unknown.OPEN_MPI mpi_unknown.MPICH)

$(addprefix $(WORKLOADS)/mpi_calls.,$(MPI_LIBRARIES)): $(WORKLOADS)/mpi_calls.%: \
		tests/workloads/mpi_calls.c $(WORKLOADS)/workload.o
	mpicc.$* -std=c11 $(WORKLOAD_FLAGS) -o $@ $^

$(addprefix $(WORKLOADS)/mpi_bindings.,$(MPI_LIBRARIES)): $(WORKLOADS)/mpi_bindings.%: \
		tests/workloads/mpi_bindings.F90
	@mkdir -p $(@D)
	mpifort.$* -ffree-line-length-none -o $@ $<

$(addprefix $(WORKLOADS)/mpi_unknown.,OTHER OPEN_MPI MPICH): $(WORKLOADS)/mpi_unknown.%: \
		tests/workloads/mpi_unknown.c $(WORKLOADS)/workload.o
	$(CC) -std=c11 $(WORKLOAD_FLAGS) -DAS_$* -o $@ $^

$(WORKLOADS)/device_collectives.o: WORKLOAD_FLAGS += -fPIC
