# Builds the program for the tests of the cpu source.

workloads: $(WORKLOADS)/profiled
