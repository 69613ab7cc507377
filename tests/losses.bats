#!/usr/bin/env bats
# Recorded + lost = happened, with a ring and tables that are far too small.
# shellcheck disable=SC2016,SC2154 # jq expands the filters; helpers.bash sets the variables

load helpers

@test "what a full ring drops is counted, unit by unit" {
	start steps 800 0
	attach trace -p "${pid[steps]}" --step begin_step --launch launch_kernel --ring-size 4K
	# With nobody reading, the ring fills on any machine.
	kill -STOP "${pid[trace]}"
	play steps
	kill -CONT "${pid[trace]}"
	detach trace
	finish steps
	check trace steps 'nothing_unaccounted($truth)'
	contains trace.err '--ring-size'
	check_schema trace.jsonl
}

@test "a tiny ring that is being read adds up as well" {
	start steps 3000 0
	trace steps --step begin_step --launch launch_kernel --ring-size 4K -i 10ms
	check trace steps 'units_add_up($truth)'
}

@test "many threads, mappings and short processes add up with a full ring" {
	for kind in threads mappings processes; do
		start crowd $kind 300
		attach trace -p "${pid[crowd]}" -s memory,ioctl --ring-size 4K
		kill -STOP "${pid[trace]}"
		play crowd
		kill -CONT "${pid[trace]}"
		detach trace
		finish crowd
		# It takes two nodes to tell the counted pages from the others.
		check trace crowd '(lost("mappings") > 0),
			([crowd_accounts($truth[0]) | select(.unit != "first_touch_bytes")] | all_are_met)'
	done
}

@test "processes beyond --max-processes are counted as lost" {
	start family 20
	trace family --max-processes 8
	check trace family '(rows("process") | length) as $recorded
		| ($recorded | between(3; 8)),
		  ($recorded + lost("processes") | equals($truth | length)),
		  (ioctls_by_pid - ($truth | members) | equals([])),
		  (ioctls_by_pid | length | equals($recorded))'
	contains trace.err '--max-processes'
}

@test "rows beyond --max-keys fold into other, and the sums stay right" {
	calls=()
	for i in {1..100}; do calls+=(/dev/null $((0x4200 + i)) "$i"); done
	start ioctls "${calls[@]}"
	trace ioctls --max-keys 8 -i 1000s
	check trace ioctls '(rows("ioctl")
		| ([sum(.calls), sum(.errors), sum(.histogram[].count)]
			| equals([5050, 5050, 5050])),
		  (map(select(.other)) | length | between(1; 8)),
		  (map(select(.other | not)) | (length | between(1; 8)),
			(calls_by_command - ($truth | calls_by_command) | equals([])))), lossless'
	check_schema trace.jsonl
}

@test "folded first touches keep their bytes" {
	start steps 200 0
	trace steps --launch launch_kernel --max-keys 8 -i 1000s
	check trace steps 'totals_agree($truth), (rows("first_touch") | any(.other))'
}

# A sweep meets a child that the fork's hook has yet to see about once in 10,000 forks.
@test "frequent sweeps take no forked child for one that was found, and none twice" {
	"$STEPSCOPE" record -s ioctl -i 10ms -o trace.jsonl -- "$WORKLOADS/crowd" processes 30000 </dev/null >out 2>err
	grep -E '^\{"kind":"(process|loss)"' trace.jsonl >processes.jsonl
	check processes - '(rows("process") | map(.origin) | unique | equals(["exec", "fork"])),
		((rows("process") | length) + lost("processes") | between(0; 30001))'
}
