#!/usr/bin/env bats
# Finding step and launch functions: C++ names, libraries, children, and files that come later.
# shellcheck disable=SC2016,SC2154 # jq expands the filters; helpers.bash sets the variables

load helpers

@test "C++ methods, overloads and templates are found by name, and exceptions pass through" {
	start solver
	trace solver --step sim::Solver::advance --launch sim::enqueue --launch 'sim::reduce<int>'
	check trace solver '$truth[0] as $own | steps_are_numbered($own.steps),
		(step_rows[].boundary | matches("^sim::Solver::advance")),
		(launches("^sim::enqueue") | equals($own.overloads)),
		(launches("sim::reduce") | equals($own.templates))'
}

@test "a signature or a mangled name picks one overload" {
	start solver
	trace solver --step _ZN3sim6Solver7advanceEi --launch 'sim::enqueue(double)'
	check trace solver '$truth[0] as $own | steps_are_numbered($own.steps),
		(launches("") | equals($own.overloads / 2))'
}

@test "a function in a stripped library is found bare, by base name and by path" {
	for file in '' libruntime.so: "$(realpath "$WORKLOADS/libruntime.so"):"; do
		start solver
		trace solver --launch "${file}runtime_launch"
		check trace solver 'launches("runtime_launch") | equals($truth[0].library)'
	done
}

@test "a command is probed from the start, in its libraries' constructors too" {
	record --step sim::Solver::advance --launch runtime_launch -- "$WORKLOADS/solver"
	check trace trace 'steps_are_numbered($truth[0].steps),
		(launches("runtime_launch") | equals($truth[0].library + 1))'
}

@test "a child forked during the trace has steps and launches of its own" {
	start solver fork
	attach trace -p "${pid[solver]}" --step sim::Solver::advance --launch runtime_launch -i 10ms
	open_gate solver
	await_line solver 'waiting: forked'
	await_row trace '.origin == "fork"'
	play solver
	detach trace
	check trace solver '($truth | length | equals(2)), ($truth[] as $own | of($own.pid)
		| steps_are_numbered($own.steps), (launches("") | equals($own.library)))'
}

@test "another process that runs the same file is not counted" {
	start solver
	attach trace -p "${pid[solver]}" --step sim::Solver::advance --launch runtime_launch
	"$WORKLOADS/solver" </dev/null >/dev/null
	play solver
	detach trace
	check trace solver 'steps_are_numbered($truth[0].steps),
		(launches("") | equals($truth[0].library))'
}

@test "a target of hundreds of processes shares its probes, and still counts only its own calls" {
	start family 260
	play family
	# Everyone who runs these files meets the probes, so nobody else may have them.
	cp "$WORKLOADS"/{solver,libruntime.so} .
	spawn solver ./solver
	await_line solver 'waiting: ready'
	attach trace -p "${pid[family]},${pid[solver]}" -s calls --no-runtimes \
		--step solver:sim::Solver::advance --launch "$PWD/libruntime.so:runtime_launch"
	./solver </dev/null >/dev/null
	play solver
	detach trace
	finish family
	check trace solver 'steps_are_numbered($truth[0].steps),
		(launches("") | equals($truth[0].library)),
		(rows("note") | any(.message | test("264 processes, so"))),
		(rows("blind") | equals([]))'
}

@test "a library that is not mapped yet is waited for, with a note" {
	start solver "$WORKLOADS/libplugin.so"
	attach trace -p "${pid[solver]}" --launch libplugin.so:plugin_launch -i 10ms
	contains trace.err libplugin.so
	play solver
	await_row trace '.kind == "launch"'
	finish solver
	reap trace
	check trace solver 'launches("plugin_launch") | between(1; $truth[1].plugin)'
}

@test "a library that never comes is reported at the end" {
	start solver
	trace solver --launch libabsent.so:absent_launch
	sed '0,/^stepscope: tracing/d' trace.err >ending
	contains ending libabsent.so
	check trace - 'rows("note") | any(.message | test("libabsent.so"))'
}

@test "the job's results are the same untraced, traced, and when the tracer is killed" {
	untraced=$("$WORKLOADS/solver" </dev/null | jq .checksum)
	start solver
	trace solver --step sim::Solver::advance --launch runtime_launch
	same "$(jq .checksum solver.out)" "$untraced"

	start solver
	attach trace -p "${pid[solver]}" --step sim::Solver::advance --launch runtime_launch
	kill -KILL "${pid[trace]}"
	reap trace 137
	play solver
	finish solver
	same "$(jq .checksum solver.out)" "$untraced"
}
