#!/usr/bin/env bats
# Tracing a command that stepscope starts: its streams, its status and its first instructions.
# shellcheck disable=SC2016,SC2154 # jq expands the filters; helpers.bash sets the variables

load helpers

@test "the command's arguments, environment and three streams pass through" {
	echo 'to stdin' | GREETING=hello "$STEPSCOPE" record -- \
		sh -c 'cat; echo "$GREETING $1"; echo to stderr >&2' sh '-d two words' >out 2>err
	same "$(<out)" $'to stdin\nhello -d two words'
	contains err '^to stderr$'
}

@test "the command inherits no descriptor, blocked signal or limit from stepscope" {
	state='ls /proc/self/fd; grep -E "^Sig(Blk|Ign)" /proc/self/status; cat /proc/self/limits'
	record -- bash -c "$state"
	same "$(<trace.out)" "$(timeout "$PATIENCE" bash -c "$state")"
}

@test "the exit status is the command's" {
	for expected in 0 1 42; do
		run "$STEPSCOPE" record -o trace.jsonl -- sh -c "exit $expected"
		same "$status" $expected
		check trace - ".[-1] | [.reason, .exit_status]
			| equals([\"target_exited\", $expected])"
	done
}

@test "a command that a signal ends gives 128 plus the signal" {
	run "$STEPSCOPE" record -- sh -c 'kill -USR1 $$'
	same "$status" $((128 + $(kill -l USR1)))
}

@test "the command and its children are traced from their start" {
	record -- "$WORKLOADS/family" 2
	check trace trace '(ioctls_by_pid | equals($truth | members)),
		(of($truth[] | select(.role == "root").pid) | rows("mapping") | any(.op == "mmap"))'
}

@test "-d detaches, then waits for the command and gives its status" {
	attach trace -d 100ms -- sh -c 'read -r line; echo survived; exit 7'
	await_row trace '.kind == "end"'
	open_gate trace
	reap trace 7
	same "$(<trace.out)" survived
	check trace - '.[-1] | [.reason, .exit_status] | equals(["duration", null])'
}

@test "the command outlives a killed stepscope" {
	attach trace --step sim::Solver::advance -- "$WORKLOADS/solver"
	await_line trace 'waiting: ready'
	kill -KILL "${pid[trace]}"
	play trace
	open_gate trace
	reap trace 137
	same "$(jq .steps trace.out)" 25
}

@test "with standard error closed, the recording holds only rows" {
	"$STEPSCOPE" record -o closed.jsonl -- true 2>&-
	check closed - '.[-1].kind | equals("end")'
}
