#!/usr/bin/env bats
# Counts and times of ioctl calls on descriptors that every machine has.
# shellcheck disable=SC2016,SC2154 # jq expands the filters; helpers.bash sets the variables

load helpers

FIONREAD=0x541b
TCGETS=0x5401

setup_file() {
	setup
	start ioctls pipe $FIONREAD 5000 pipe $TCGETS 7 socket $FIONREAD 11 file $FIONREAD 13 \
		anon_inode $TCGETS 17 invalid $FIONREAD 19 /dev/null $TCGETS 23 \
		/dev/zero $TCGETS 29 /dev/null 0xc0104242 31
	trace ioctls -i 10ms
}

@test "calls and errors per device and command equal the workload's own" {
	check trace ioctls '(rows("ioctl") | calls_by_command | equals($truth | calls_by_command)),
		lossless'
}

@test "the time in ioctls lies within the workload's own" {
	check trace ioctls '$truth[] as $own | rows("ioctl")
		| map(select(.device == $own.device and .cmd == $own.cmd))
		| sum(.total_ns) | between(1; $own.elapsed_ns)'
}

@test "each histogram holds its row's calls and time" {
	check trace - 'rows("ioctl")[] | . as $row | .histogram
		| (sum(.count) | equals($row.calls)),
		  ([sum(.count * .low_ns), sum(.count * .high_ns)] as [$low, $high]
		   | $row.total_ns | between($low; $high)),
		  ($row.max_ns | between(1; infinite))'
}

@test "a command of an unknown driver has a number and no name" {
	check trace - 'rows("ioctl")[] | select(.cmd == "0xc0104242") | .name | equals(null)'
}

@test "the summary lists the devices" {
	contains trace.err '0x541b pipe +5,000 '
}

@test "every row is valid under the schema" {
	check_schema trace.jsonl
}

@test "by tracepoints, all sources share one program at each end of a system call" {
	spawn idle "$WORKLOADS/ioctls" pipe $FIONREAD 3
	await_line idle 'waiting: ready'
	attach shared -p "${pid[idle]}" --method tracepoint
	cat "/proc/${pid[shared]}"/fdinfo/* >descriptors 2>/dev/null || true
	detach shared
	same "$(awk '$1 == "tp_name:" && $2 ~ /^sys_/ { print $2 }' descriptors | sort | xargs)" \
		'sys_enter sys_exit'
}
