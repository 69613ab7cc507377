# Builds the generator of recordings of many hosts.

workloads: $(WORKLOADS)/made_up_cluster
