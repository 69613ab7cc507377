# Holds the BPF programs to a budget of the verifier's limits. Load it after helpers.
# shellcheck disable=SC2016,SC2154 # jq expands the filters; helpers.bash sets the variables

# The kernel allows 1,000,000 instructions, 512 bytes of stack and 8 frames.
BUDGET='{"verified_insns": 250000, "stack_bytes": 480, "frames": 7}'

# spied FUNCTION ARGUMENT...: the tracers that it starts add their programs to verifier.jsonl.
spied() {
	VERIFIER_ROWS=$PWD/verifier.jsonl LD_PRELOAD=$WORKLOADS/libverifier_spy.so \
		ASAN_OPTIONS=${ASAN_OPTIONS-}:verify_asan_link_order=0 "$@"
}

# spy_on_silence OPTION...: for the object that is loaded once a rank has fallen silent. The options
# must have the calls source trace the started workload mpi_unknown.OTHER.
spy_on_silence() {
	spied attach silence -i 100ms "$@"
	play mpi_unknown.OTHER
	eventually grep -q calls_threads verifier.jsonl
	detach silence
}

# check_budget RECORDING: no program is over the budget, and no object was rejected but the
# sleepers, which before Linux 6.2 are then loaded without Python's frames.
check_budget() {
	check "$1" - "$BUDGET"' as $budget | .[] | . as $row
		| (.error == 0 or .object == "sleepers_bpf" or error("the kernel rejected \(.object): error \(.error)")),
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

# check_guest_loaded RECORDING [OBJECT]: a guest's kernel may leave out only what the other must load.
check_guest_loaded() {
	local excused='(calls|heap) on_probe|memory fentry_pte'
	[[ $(uname -r) != 6.1.* ]] || excused='(calls|heap) on_multi_probe|memory fentry_pte_range'
	check_all_loaded "$1" "$excused${2:+|(?!$2\\b).*}"
}
