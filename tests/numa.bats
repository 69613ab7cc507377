#!/usr/bin/env bats
# Threads' affinities and memory policies. tests/guest/numa.bats has what needs several nodes.
# shellcheck disable=SC2016,SC2154 # jq expands the filters; helpers.bash sets the variables

load helpers

check_numa() {
	jq -s -L "$TESTS/jq" --slurpfile truth policies.out \
		"include \"recording\"; include \"numa\"; [$1] | verdict" trace.jsonl
}

@test "each state of short-lived threads, and ranges bound before and after the attach" {
	start policies threads ranges
	trace policies -s memory,numa
	check_numa 'threads_as($truth), ranges_as($truth), lossless'
	check_schema trace.jsonl
}

@test "an affinity that is set from outside gets a row, and an unchanged thread none" {
	local before cpu
	start policies
	before=$(sed -n 's/^Cpus_allowed_list:\t//p' "/proc/${pid[policies]}/status")
	cpu=${before##*[-,]}
	[[ $cpu != "$before" ]] || skip 'it needs two CPUs'
	attach trace -p "${pid[policies]}" -s numa -i 20ms
	taskset -pc "$cpu" "${pid[policies]}"
	await_row trace ".kind == \"thread\" and .cpus == \"$cpu\""
	detach trace
	check trace - "rows(\"thread\") | map(.cpus) | equals([\"$before\", \"$cpu\"])"
}

@test "a storm of changes is counted, and its last state has a row" {
	start policies storm
	trace policies -s memory,numa
	check trace - 'rows("thread") | map(select(.name == "storm" and .policy != "default"))
		| sort_by(.timestamp) | (length | between(1; 200)),
		  (length + sum(.unlisted) | between(1000; 1002)), (last.policy | equals("interleave"))'
}

@test "threads beyond --max-keys are folded and counted" {
	start policies crowd
	trace policies -s numa --max-keys 10 -i 1h
	check trace - 'lossless, (rows("thread")
		| (map(select(.tid)) | length | equals(10)), (sum(.unlisted) | equals(991)))'
}
