workloads: $(WORKLOADS)/callers $(WORKLOADS)/libcallback.so
