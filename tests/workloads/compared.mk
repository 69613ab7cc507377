workloads: $(WORKLOADS)/compared
