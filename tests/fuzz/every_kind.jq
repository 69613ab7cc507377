# From the schema: a recording of two processes, with each kind and each of its fields.

def text($name):
	{ op: "allreduce", phase: "end", state: "active", backing: "anon", category: "kernel",
	  origin: "attach", api: "cuLaunchKernel", sequence_origin: "runtime" }[$name] // "a";

def value($name; $key):
	if $name == "format" then 1
	elif $name | test("histogram|lifetimes") then [{low_ns: 1024, high_ns: 1152, count: 2}]
	elif $name == "frames" then [{function: "f", file: "a.c", line: $key, module: "a"}]
	elif $name == "sources" then [{name: ("memory", "calls", "heap", "cpu"), method: "m"}]
	elif .type == "array" then []
	elif .type == "boolean" then false
	elif .type == "number" then 0.5
	elif .pattern then "0x\($key)000"
	elif .type == "string" then text($name)
	elif ."x-unit" == "ns" or ."x-unit" == "bytes" then $key * 500000000
	else $key end;

def row($kind; $key):
	{kind: $kind, timestamp: "2026-01-02T03:04:0\($key)Z", host: "n1"} +
	(."$defs"[$kind].properties | with_entries(.key as $name | .value |= value($name; $key)));

row("header"; 1),
((1, 2) as $key | row(.properties.kind.enum[1:-1][]; $key)),
row("end"; 3)
