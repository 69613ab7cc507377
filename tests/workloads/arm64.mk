# Builds what the arm64 guests run. Its code signs return addresses, as most distributions' does.

.PHONY: arm64-workloads
arm64-workloads: WORKLOAD_FLAGS += -mbranch-protection=standard
arm64-workloads: $(addprefix $(WORKLOADS)/,ioctls malloc_pairs placement policies steps \
	touch_sites_4096 touch_sites_16384 liblibrary_array.so libverifier_spy.so)

$(WORKLOADS)/touch_sites_%.o: tests/workloads/touch_sites.c $(WORKLOAD_HEADERS)
	@mkdir -p $(@D)
	$(CC) -std=c11 $(WORKLOAD_FLAGS) -DPAGE=$*UL -c -o $@ $<
