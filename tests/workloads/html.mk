# Builds the job whose names try to be markup.

workloads: $(WORKLOADS)/markup_names

$(WORKLOADS)/markup_names: tests/workloads/markup_names.cpp $(WORKLOADS)/workload.o \
		$(WORKLOADS)/libstand_ins.so tests/workloads/devices/stand_ins.h
	$(CXX) $(DEVICE_FLAGS) -Wl,-rpath,'$$ORIGIN' -o $@ $(filter-out %.h,$^)
