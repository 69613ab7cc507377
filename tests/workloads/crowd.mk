# Builds the load of tools/soak.

workloads: $(WORKLOADS)/crowd
