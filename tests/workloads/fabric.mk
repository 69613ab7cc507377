# Builds the library that watches, and alters, what passes between a program and ibsim.

workloads: $(WORKLOADS)/libmad_spy.so
