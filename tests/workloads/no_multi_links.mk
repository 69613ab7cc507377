# Builds the library with which tools/bench makes stepscope attach as on Linux 6.1.

workloads: $(WORKLOADS)/libno_multi_links.so

$(WORKLOADS)/libno_multi_links.so: tests/workloads/no_multi_links.c
	@mkdir -p $(@D)
	$(CC) $(WORKLOAD_FLAGS) -fPIC -shared -o $@ $< -ldl
