# Builds the stand-ins for accelerators' runtimes. tests/devices.bats builds what needs a real one.

workloads: $(WORKLOADS)/stood_in

DEVICE_HEADERS := $(wildcard tests/workloads/devices/*.h) $(WORKLOAD_HEADERS)
DEVICE_FLAGS = -std=c++17 $(filter-out -Wmissing-prototypes,$(WORKLOAD_FLAGS)) -O0

$(WORKLOADS)/libstand_ins.so: tests/workloads/devices/stand_ins.cpp $(DEVICE_HEADERS)
	@mkdir -p $(@D)
	$(CXX) $(DEVICE_FLAGS) -fPIC -shared -s -Wl,-soname,$(@F) -o $@ $<

$(WORKLOADS)/stood_in: tests/workloads/devices/stood_in.cpp $(WORKLOADS)/workload.o \
		$(WORKLOADS)/libstand_ins.so $(DEVICE_HEADERS)
	$(CXX) $(DEVICE_FLAGS) -Wl,-rpath,'$$ORIGIN' -o $@ $(filter-out %.h,$^)
