# Builds the program for the tests of the access matrix.

workloads: $(WORKLOADS)/accesses
