#!/usr/bin/env bats
# A job's output and exit status are the same traced or not, also when the tracer is killed.
# shellcheck disable=SC2016,SC2154 # jq expands the filters; the helpers set the variables

load helpers
load probed

@test "exceptions, longjmp and swapcontext pass through steps, launches and ranges" {
	functions=(may_throw pass_through recover may_jump suspend)
	unharmed 7 --step pass_through "${functions[@]/#/--launch=}" "${functions[@]/#/--range=}" \
		--launch __cxa_throw \
		--launch longjmp -- "$WORKLOADS/timed" exceptions longjmp migration interleaving exit
	check_calls trace accounts '(($truth[] | select(.name != "exit_inside")) as $own
			| rows("launch", "range") | named($own.name) | sum(.calls) | equals($own.calls)),
		(launches("^__cxa_throw$") | equals(11)), (launches("longjmp") | equals(11)),
		steps_are_numbered(31), ranges_balance'
}

@test "a seccomp filter that kills for any unforeseen system call lets the job finish" {
	unharmed 7 --step scripted_tick --range scripted_tick --launch stir_apart \
		-- "$SCRIPTED" confine call 100 exit 7
	check_calls trace - 'range_of("scripted_tick").returns, launches("") | equals(100)'
	# The filter is live: a fork is fatal.
	ulimit -c 0
	exits $((128 + $(kill -l SYS))) forbidden "$SCRIPTED" confine fork
}

@test "a Go program whose stacks grow is counted exactly" {
	unharmed 7 --step main.round --launch main.descend -- "$WORKLOADS/stacks"
	check_calls trace trace 'steps_are_numbered($truth[0].rounds),
		(launches("descend") | equals($truth[0].descents)),
		(step_rows | any(has("busy_ns")) | not),
		(rows("note") | map(.message | test("main.round")) | equals([true]))'
}

@test "a job without privileges forks as it does alone, and its child is counted" {
	verbs=(drop gate ready call 100 brood 50 fork gate child call 200 exit 7)
	exits 7 untraced "$SCRIPTED" "${verbs[@]}"
	script job "${verbs[@]}"
	attach trace -p "${pid[job]}" -i 20ms --launch scripted_tick --range scripted_tick
	advance job child
	await_probes "$waiter" fork /scripted
	open_gate job
	reap job 7
	reap trace
	same_output untraced.out job.out
	check_calls trace job '($truth[] as $own | of($own.pid)
		| launches(""), range_of("scripted_tick").returns | equals($own.calls)), ranges_balance'
}

@test "a job outlives tracers that are killed at random moments, and they leave nothing" {
	rm -f kills.jsonl
	survives_kills_by_pid 8
	check kills - 'sum(.objects) > 0'
}

@test "a command outlives its tracer, killed at a random moment, which leaves nothing" {
	rm -f kills.jsonl
	survives_kills_as_command 4
	check kills - 'sum(.objects) > 0'
}
