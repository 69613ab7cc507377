# Reads heaptrack's raw output, and prints the exact allocations of each site as JSON. A site is the
# file offsets of the innermost calls.
#
# usage: awk -v depth=CALLS -f heaptrack.awk RAW

function hex(text,    i, value) {
	for (i = 1; i <= length(text); i++)
		value = value * 16 + index("0123456789abcdef", substr(text, i, 1)) - 1
	return value
}

function offset(address,    i, start) {
	for (i = 1; i <= modules; i++)
		if (starts[i] <= address && starts[i] > start)
			start = starts[i]
	return sprintf("\"0x%x\"", address - start)
}

function site_of(trace,    i, site) {
	for (i = 0; i < depth && trace != "0"; i++) {
		if (!(addresses[trace] in offsets))
			offsets[addresses[trace]] = offset(hex(addresses[trace]))
		site = site (i ? "," : "") offsets[addresses[trace]]
		trace = parents[trace]
	}
	return site
}

# m LENGTH PATH BIAS FIRST_SEGMENT ...
$1 == "m" && NF > 4 { starts[++modules] = hex($4) + hex($5) }

# t ADDRESS PARENT
$1 == "t" {
	trace = sprintf("%x", ++traces)
	addresses[trace] = $2
	parents[trace] = $3 ""
}

# + BYTES TRACE BLOCK
$1 == "+" {
	trace_calls[$3]++
	trace_bytes[$3] += hex($2)
}

END {
	for (trace in trace_calls) {
		site = site_of(trace)
		calls[site] += trace_calls[trace]
		bytes[site] += trace_bytes[trace]
	}
	for (site in calls)
		printf "{\"offsets\":[%s],\"calls\":%.0f,\"bytes\":%.0f}\n", site, calls[site], bytes[site]
}
