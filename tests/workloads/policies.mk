# Builds the program for the tests of the numa source.

workloads: $(WORKLOADS)/policies
