# Makes up a run for the tests of diff. Each generator gives rows; `run` frames them as a recording.

def at($seconds): (1767225600 + $seconds | todate);

# The same every time, within 2% either way.
def jitter($i): 1 + ((($i * $i * 7919 + $i * 31) % 41) - 20) / 1000;

def run($name; $seconds; $sources; rows):
	{ kind: "header", timestamp: at(0), format: 1, recording: $name, version: "0", kernel: "6.1",
	  command_line: [], target: "pid 42", interval_ns: 1e9,
	  sources: [$sources[] | { name: ., method: "probes", blind: [] }] },
	rows,
	{ kind: "end", timestamp: at($seconds), reason: "duration", duration_ns: ($seconds * 1e9),
	  lost: 0, cpu_ns: 1, peak_memory_bytes: 1 }
	| { timestamp: at(0), host: $name } + .;

def process($rank): { kind: "process", pid: (42 + $rank), key: (1 + $rank), comm: "job",
	origin: "attach", rank: $rank };

def steps($rank; $count; $ms; $more):
	process($rank),
	(range($count) | { kind: "step", pid: (42 + $rank), key: (1 + $rank), rank: $rank, step: .,
		steps: 1, boundary: "step", start_ns: (. * $ms * 1e6),
		duration_ns: ($ms * 1e6 * jitter(.) | round), partial: false } + $more);

def each_second($seconds; row):
	range($seconds) | { timestamp: at(. + 1), interval_ns: 1e9 } + row;

def heap($seconds; $blocks; $more): each_second($seconds;
	{ kind: "heap", pid: 42, key: 1, allocations: $blocks, bytes: ($blocks * 8), frees: 0,
	  freed_bytes: 0, temporaries: 0 } + $more);

def touches($seconds; $node; $bytes): each_second($seconds;
	{ kind: "first_touch", pid: 42, key: 1, tid: 42, cpu_node: 0, page_node: $node,
	  backing: "anon", page_size: 4096, bytes: $bytes });

def gpu($seconds; $share): each_second($seconds;
	{ kind: "gpu", device: "nvidia0", vendor: "nvidia", utilization: ($share * jitter(.)) });

def port($seconds; $device; $share): each_second($seconds; ($share * jitter(.)) as $now |
	{ kind: "port", device: $device, port: 1, state: "active", link_bytes_per_s: 1e10,
	  xmit_bytes: ($now * 1e10 | round), rcv_bytes: 0, utilization: $now });

# Two ranks that reduce 1 MiB in each step.
def allreduces($count; $ms):
	range(2) as $rank | steps($rank; $count; 100; {}),
	({ pid: (42 + $rank), key: (1 + $rank), group: (1 + $rank) }
	 | . + { kind: "group", runtime: "mpi", identity: "world", size: 2, own_rank: $rank },
	   . + (range($count) | { kind: "collective", op: "allreduce", datatype: "float32",
		size_class_bytes: 1048576, step: ., interval_ns: 1e9, calls: 1, bytes: 1048576,
		first_sequence: ., sequence: ., sequence_origin: "runtime",
		start_ns: (. * 1e8 + 1e6), returns: 1,
		host_total_ns: ($ms * 1e6 * jitter(.) | round) }));
