# Builds the storms for the tests of --max-overhead.

workloads: $(WORKLOADS)/storm
