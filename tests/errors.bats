#!/usr/bin/env bats
# Refusals: one clear line, the right status, and no damage to an existing recording.
# shellcheck disable=SC2016,SC2154 # jq expands the filters; helpers.bash sets the variables

load helpers

# record_job STATUS REGEX OPTION...
record_job() {
	[[ ${pid[steps]-} ]] || start steps 1 0
	refused "$1" "$2" "$STEPSCOPE" record -o precious -p "${pid[steps]}" "${@:3}"
}

@test "no root" {
	start steps 1 0
	chmod a+x .
	# Through a descriptor, since the build may lie in a folder that only its owner can enter.
	as_nobody=(setpriv --reuid 65534 --regid 65534 --clear-groups /proc/self/fd/7)
	refused 1 'root|sudo' "${as_nobody[@]}" record -o precious -p "${pid[steps]}" 7<"$STEPSCOPE"
	refused 125 'root|sudo' "${as_nobody[@]}" record -o precious -- echo ran 7<"$STEPSCOPE"
}

@test "no such PID" {
	# The kernel's limit for PIDs is 4194304, exclusive.
	refused 1 4194304 "$STEPSCOPE" record -o precious -p 4194304
}

@test "an unknown symbol, with near names" {
	record_job 1 'begin_stpe.*begin_step' --step begin_stpe
	record_job 1 'lunch_kernel.*launch_kernel' --launch steps:lunch_kernel
}

@test "an unknown symbol in a command, which then does not run" {
	refused 125 'advanse.*sim::Solver::advance' \
		"$STEPSCOPE" record -o precious --step sim::Solver::advanse -- "$WORKLOADS/solver"
}

@test "a path that cannot be written" {
	start steps 1 0
	for path in absent/out.jsonl precious/out.jsonl "$PWD"; do
		refused 1 "$path" "$STEPSCOPE" record -o "$path" -p "${pid[steps]}"
	done
	refused 125 absent/out.jsonl "$STEPSCOPE" record -o absent/out.jsonl -- echo ran
}

@test "a full disk is a failure" {
	start steps 1 0
	run timeout "$PATIENCE" "$STEPSCOPE" record -o /dev/full -p "${pid[steps]}" -d 100ms
	same "$status" 1
	same "$(grep -c 'No space left' <<<"$output")" 1
}

@test "a bad duration" {
	for duration in soon 10x -1s 0s 1e99s ''; do
		record_job 2 "$duration" -d "$duration"
	done
	record_job 2 often -i often
}

@test "other bad values" {
	record_job 2 'telepathy.*memory' -s telepathy
	record_job 2 'guess' --method guess
	record_job 2 'ring' --ring-size 1
	record_job 2 'max-keys' --max-keys many
	refused 2 twelve "$STEPSCOPE" record -o precious -p twelve
}

@test "no target" {
	refused 2 '-p' "$STEPSCOPE" record -o precious
}

@test "a command that cannot be run, with a shell's statuses" {
	refused 127 no-such-command "$STEPSCOPE" record -o precious -- ./no-such-command
	refused 126 /dev/null "$STEPSCOPE" record -o precious -- /dev/null
}

@test "-o - with a command, whose output it would spoil" {
	refused 2 '-o -|standard output' "$STEPSCOPE" record -o - -- echo ran
}
