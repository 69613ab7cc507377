# Builds a job on a GPU that is stood in for. tests/inject_cupti.bats builds what needs real headers.

workloads: $(WORKLOADS)/device_steps $(WORKLOADS)/cuda_starts

STAND_IN_LIBRARY = $(CC) -std=c11 $(WORKLOAD_FLAGS) -fPIC -shared -Wl,-soname,$(@F) -o $@ $<

$(WORKLOADS)/cupti/libcupti.so.13: tests/workloads/cupti_stand_in.c user/inject/cupti/abi.h \
		$(WORKLOAD_HEADERS)
	@mkdir -p $(@D)
	$(STAND_IN_LIBRARY)

$(WORKLOADS)/device_steps: $(WORKLOADS)/device_steps.o $(WORKLOADS)/workload.o \
		$(WORKLOADS)/libcuda_stand_in.so $(WORKLOADS)/cupti/libcupti.so.13
	$(CC) -pthread -rdynamic -Wl,-rpath,'$$ORIGIN:$$ORIGIN/cupti' -o $@ $^

$(WORKLOADS)/device_steps.o: WORKLOAD_FLAGS += -fPIC

workloads: $(WORKLOADS)/mspti/libmspti.so $(WORKLOADS)/mspti/libascendcl.so

$(WORKLOADS)/mspti/libmspti.so: tests/workloads/mspti_stand_in.c $(WORKLOAD_HEADERS)
	@mkdir -p $(@D)
	$(STAND_IN_LIBRARY)

# Only its name matters.
$(WORKLOADS)/mspti/libascendcl.so:
	@mkdir -p $(@D)
	$(CC) -shared -o $@ -x c /dev/null
