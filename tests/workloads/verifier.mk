# Builds the library that reads what stepscope's programs cost the verifier.

workloads: $(WORKLOADS)/libverifier_spy.so

$(WORKLOADS)/libverifier_spy.so: tests/workloads/verifier_spy.c
	@mkdir -p $(@D)
	$(CC) -std=c11 $(WORKLOAD_FLAGS) -fPIC -shared -o $@ $< $(shell $(PKG_CONFIG) --cflags --libs libbpf) -ldl
