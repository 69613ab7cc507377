# Builds the loops with known faults for the findings about a step's time.

workloads: $(WORKLOADS)/hiccups $(WORKLOADS)/turns

$(WORKLOADS)/turns: $(WORKLOADS)/turns.o $(WORKLOADS)/workload.o
	$(CC) -pthread -o $@ $^ -lOpenCL
