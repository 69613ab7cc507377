# Builds the OpenCL loop with known work, and checks the library's declarations of OpenCL.

workloads: $(WORKLOADS)/opencl_steps $(WORKLOADS)/opencl_abi.o

$(WORKLOADS)/opencl_steps: $(WORKLOADS)/opencl_steps.o $(WORKLOADS)/workload.o
	$(CC) -pthread -o $@ $^ -lOpenCL
