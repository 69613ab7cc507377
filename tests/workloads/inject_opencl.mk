# Builds the OpenCL loop with known work, and checks the library's declarations of OpenCL.

workloads: $(WORKLOADS)/opencl_steps $(WORKLOADS)/opencl_abi.o $(WORKLOADS)/opencl_refuser.so
workloads: $(WORKLOADS)/layerless/libOpenCL.so.0

$(WORKLOADS)/opencl_steps: $(WORKLOADS)/opencl_steps.o $(WORKLOADS)/workload.o
	$(CC) -pthread -o $@ $^ -lOpenCL

$(WORKLOADS)/opencl_refuser.so: tests/workloads/opencl_refuser.c
	@mkdir -p $(@D)
	$(CC) -Wall -Wextra -shared -fPIC -o $@ $<

$(WORKLOADS)/layerless/libOpenCL.so.0:
	@mkdir -p $(@D)
	$(CC) -shared -o $@ -x c /dev/null
