# The stand-in for Ascend's management library, in a folder of its own for LD_LIBRARY_PATH.

workloads: $(WORKLOADS)/dcmi/libdcmi.so

$(WORKLOADS)/dcmi/libdcmi.so: tests/workloads/dcmi_stand_in.c
	@mkdir -p $(@D)
	$(CC) -std=c11 $(WORKLOAD_FLAGS) -fPIC -shared -o $@ $<
