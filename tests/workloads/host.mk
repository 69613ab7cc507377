workloads: $(WORKLOADS)/slow_fuse
