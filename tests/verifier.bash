# Holds the BPF programs to a budget of the verifier's limits. Load it after helpers.
# shellcheck disable=SC2016,SC2154 # jq expands the filters; helpers.bash sets the variables

# The kernel allows 1,000,000 instructions, 512 bytes of stack and 8 frames.
BUDGET='{"verified_insns": 250000, "stack_bytes": 480, "frames": 7}'

# spy OPTION...: attaches a tracer, as "spied", that adds its programs to verifier.jsonl.
spy() {
	spawn spied env VERIFIER_ROWS="$PWD/verifier.jsonl" LD_PRELOAD="$WORKLOADS/libverifier_spy.so" \
		"$STEPSCOPE" record -o spied.jsonl "$@"
	await_line spied 'stepscope: tracing'
}

# spy_on_silence OPTION...: for the object that is loaded once a rank has fallen silent. The options
# must have the calls source trace the started workload mpi_unknown.OTHER.
spy_on_silence() {
	spy -i 100ms "$@"
	play mpi_unknown.OTHER
	eventually grep -q calls_threads verifier.jsonl
	detach spied
}

# check_budget RECORDING: no object was rejected, and no program is over the budget.
check_budget() {
	check "$1" - "$BUDGET"' as $budget | .[] | . as $row
		| (.error == 0 or error("the kernel rejected \(.object): error \(.error)")),
		  (select(.verified_insns) | $budget | to_entries[]
		   | ($row[.key] | . >= 1) and $row[.key] <= .value
		     or error("\($row.object) \($row.program): \(.key) is \($row[.key]), over \(.value); frames: \($row.chain)"))'
}

# check_all_loaded RECORDING REGEX: of all programs in bpf/, only those whose "OBJECT PROGRAM"
# matches may be left out.
check_all_loaded() {
	local objects
	objects=$(basename -s .bpf.c "$TESTS"/../bpf/*.bpf.c)
	OBJECTS=$objects EXCUSED=$2 check "$1" - 'map(.object |= rtrimstr("_bpf"))
		| (env.OBJECTS | split("\n")) - map(.object)
		  + (group_by([.object, .program]) | map(select(any(.verified_insns) | not)[0]
			| "\(.object) \(.program)"))
		| map(select(test("^(\(env.EXCUSED))$") | not)) | equals([])'
}
