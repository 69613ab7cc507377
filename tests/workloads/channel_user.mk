# Builds a job around the library's own channel, which the library does not export.

workloads: $(WORKLOADS)/channel_user

$(WORKLOADS)/channel_user: $(addprefix $(BUILD)/user/inject/,channel.o handover.o ring.o)
$(WORKLOADS)/channel_user.o: WORKLOAD_FLAGS += -Iuser
$(WORKLOADS)/channel_user.o: $(wildcard user/inject/*.h)
