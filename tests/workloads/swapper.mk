# A program that loads one library in the place of another.

workloads: $(WORKLOADS)/swapper

$(WORKLOADS)/libswapped-%.so: tests/workloads/swapped.c
	@mkdir -p $(@D)
	$(CC) $(WORKLOAD_FLAGS) -fPIC -shared -o $@ $<

$(WORKLOADS)/swapper: tests/workloads/swapper.c $(WORKLOADS)/libswapped-first.so \
		      $(WORKLOADS)/libswapped-second.so
	$(CC) $(WORKLOAD_FLAGS) -Wl,-rpath,'$$ORIGIN' -o $@ $< -ldl
