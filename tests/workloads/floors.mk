# Builds what tools/bench needs to compare stepscope's hooks with empty ones.

workloads: $(WORKLOADS)/empty_probes $(WORKLOADS)/system_calls

$(WORKLOADS)/empty_probes: $(WORKLOADS)/empty_probes.o $(WORKLOADS)/workload.o
	$(CC) -pthread -o $@ $^ $(shell $(PKG_CONFIG) --libs libbpf)
