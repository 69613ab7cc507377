# Builds the program that decodes Python's line tables.

workloads: $(WORKLOADS)/decode_lines

$(WORKLOADS)/decode_lines: tests/workloads/decode_lines.c $(LIBRARY)
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $< $(LIBRARY) $(LIBS)
