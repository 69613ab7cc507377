# Builds the processes with known rates for the tests of top.

workloads: $(WORKLOADS)/paced
