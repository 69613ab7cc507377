#!/usr/bin/env bats
# Python's watchpoints on older kernels, and with the whole system as the target.
#
# guest: -k 6.1
# further guest: -k 6.12
# shellcheck disable=SC2016,SC2154 # jq expands the filters; helpers.bash sets the variables

load ../helpers
load ../python

# A probe cannot read a page that the balancer has made inaccessible, so a frame would lose its name.
setup_file() {
	echo 0 >/proc/sys/kernel/numa_balancing
}

@test "a Python function's calls are steps in old threads and in new ones" {
	[[ $(uname -m) == x86_64 ]] || skip 'Python functions are watched on x86-64 only'
	spawn job /usr/bin/python3 -B "$TESTS/workloads/python/scenes.py" threads
	await_line job 'waiting: ready'
	attach trace -a -s calls,python --no-runtimes --step py:étape_步
	play job
	detach trace
	finish job
	check trace job 'steps_are_numbered($truth | length),
		(step_rows[] | $truth[.step] as $call | .busy_ns
		| between($call.leaving_ns - $call.after_ns; $call.left_ns - $call.before_ns))'
}

@test "the frames of a mapping's site are those of Python's own traceback" {
	job stacks
	trace job -s memory --method tracepoint --max-stacks 100000
	frames_are_exact
}
