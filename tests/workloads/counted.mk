# Builds the program for the tests of per-step counters.

workloads: $(WORKLOADS)/counted
