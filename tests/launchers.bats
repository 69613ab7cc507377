#!/usr/bin/env bats
# Probes follow a job through launchers, fork, exec and threads that end, and stay out of others.
# shellcheck disable=SC2016,SC2154 # jq expands the filters; the helpers set the variables

load helpers
load probed

# The launcher "job" has a worker at its gate "ready". When that has ended, it starts another.
covers_both_workers() {
	await_gate job ready
	watch_calls "${pid[job]}" --launch scripted_tick
	advance job later
	await_probes "$waiter" exec /scripted
	finish job
	reap trace
	check_calls trace job '($truth | map(.calls) | equals([100, 200])), launches_agree($truth)'
}

@test "-p on a shell covers its workers, present and future" {
	spawn job bash -c '"$0" gate ready call 100 | cat; ("$0" gate later call 200; true); true' \
		"$SCRIPTED"
	covers_both_workers
}

@test "-p on xargs covers its workers, present and future" {
	printf '%s\n' 'gate ready call 100' 'gate later call 200' >tasks
	spawn job xargs -a tasks -L 1 "$SCRIPTED"
	covers_both_workers
}

@test "-p on Python covers the workers that one of its threads starts" {
	spawn job /usr/bin/python3 -c 'if True:
		import concurrent.futures, subprocess, sys
		with concurrent.futures.ThreadPoolExecutor(1) as pool:
			for task in "gate ready call 100", "gate later call 200":
				pool.submit(subprocess.run, [sys.argv[1], *task.split()]).result()' \
		"$SCRIPTED"
	covers_both_workers
}

@test "a launcher without workers is waited on, and workers that overlap are told apart" {
	spawn job bash -c 'echo waiting: ready >&2; read -r
		for calls in 100 200 300; do "$0" gate later call $calls <&0 & done; wait' "$SCRIPTED"
	await_line job 'waiting: ready'
	watch_calls "${pid[job]}" --launch scripted:scripted_tick
	open_gate job
	for _ in 1 2 3; do
		await_gate job later
		await_probes "$waiter" exec /scripted
	done
	for _ in 1 2 3; do open_gate job; done
	reap job
	reap trace
	check_calls trace job '($truth | length | equals(3)), launches_agree($truth)'
}

@test "a child and a grandchild are probed, and their blind times lie within the trace" {
	script job gate ready call 100 fork gate child call 200 thread fork gate child call 300
	begun=${EPOCHREALTIME//[.,]/}
	watch_calls "${pid[job]}" --launch scripted_tick
	for _ in 1 2; do
		advance job child
		await_probes "$waiter" fork /scripted
	done
	export ELAPSED_US=$((${EPOCHREALTIME//[.,]/} - begun))
	finish job
	reap trace
	check_calls trace job 'launches_agree($truth),
		(rows("blind") | (map(.pid) | sort | equals($truth[1:] | map(.pid) | sort)),
			(.[] | .start_ns, .duration_ns, .start_ns + .duration_ns
			| between(1; env.ELAPSED_US | tonumber * 1000)))'
	check_schema trace.jsonl
}

@test "a worker whose parent has gone is still traced" {
	script job gate ready call 100 orphan gate alone call 200
	watch_calls "${pid[job]}" --launch scripted_tick
	advance job alone
	await_probes "$waiter" fork /scripted
	finish job
	reap trace
	check_calls trace job '($truth | length | equals(2)), launches_agree($truth)'
}

# counts_across_exec VERB...: the verbs lead up to an exec of the same file.
counts_across_exec() {
	script job gate ready call 100 "$@" exec "$SCRIPTED" gate again call 200
	watch_calls "${pid[job]}" --launch scripted_tick
	advance job again
	await_probes "$waiter" exec /scripted
	finish job
	reap trace
	check_calls trace job 'launches_agree($truth),
		(rows("launch") | calls_by(.key) | map(.[1]) | equals([100, 200]))'
}

@test "after exec a call counts once, under a new key" {
	counts_across_exec
}

@test "exec from a thread other than the main one is followed" {
	counts_across_exec thread
}

@test "exec after the main thread has ended is followed" {
	counts_across_exec leave
}

@test "a process whose main thread ended before the attach is probed, with its libraries" {
	script job leave gate ready call 100 open "$WORKLOADS/libpart.so" gate loaded \
		use part_work 200 fork gate child call 300
	watch_calls "${pid[job]}" --launch scripted_tick --launch libpart.so:part_work
	advance job loaded
	await_probes "$waiter" attach /libpart.so
	advance job child
	await_probes "$waiter" fork /scripted
	finish job
	reap trace
	check_calls trace job 'launches_agree($truth)'
}

@test "a process whose main thread ends during the trace stays probed" {
	script job gate ready call 100 leave gate left call 200 open "$WORKLOADS/libpart.so" \
		gate loaded use part_work 300
	watch_calls "${pid[job]}" --launch scripted_tick --launch libpart.so:part_work
	advance job left
	await_probes "$waiter" attach /scripted
	advance job loaded
	await_probes "$waiter" attach /libpart.so
	finish job
	reap trace
	check_calls trace job 'launches_agree($truth), (rows("process") | length | equals(1))'
}

@test "probes outlast each thread that was there at the attach" {
	script job leave gate ready leave spin
	watch_calls "${pid[job]}" --launch scripted_tick
	open_gate job
	await_row trace ".kind == \"launch\" and .pid == ${pid[job]}"
	finish job
	reap trace
}

@test "others that run the same files keep their code as it is, and are not counted" {
	verbs=(open "$WORKLOADS/libpart.so" gate ready call 100 use part_work 100 gate 'done')
	script job "${verbs[@]}"
	script earlier "${verbs[@]}"
	watch_calls "${pid[job]}" --launch scripted_tick --range part_work --launch malloc
	script later "${verbs[@]}"
	for name in job earlier later; do play $name; done
	is_patched "${pid[job]}"
	is_intact "${pid[earlier]}"
	is_intact "${pid[later]}"
	detach trace
	is_intact "${pid[job]}"
	check_calls trace job '(rows("launch", "range") | calls_by(.pid) | equals([[$truth[0].pid, 100]]))'
}

@test "a main thread's end does not spread the probes to others" {
	script job gate ready leave gate left call 100
	script outsider gate ready call 200
	watch_calls "${pid[job]}" --launch scripted_tick
	advance job left
	await_probes "$waiter" attach /scripted
	is_intact "${pid[outsider]}"
	gather outsider job
	reap trace
	check_calls trace job 'launches_agree($truth)'
}

# misses_nothing COMMAND...: it runs one of the eager workloads.
misses_nothing() {
	record -s calls --launch eager_tick --range part_work -- "$@"
	check_calls trace trace '($truth | map(.calls) | equals([6, 6])),
		(rows("launch") + rows("range") | calls_by(.name) | equals($truth | calls_by(.name))),
		(range_of("part_work").returns | equals(6)), (rows("blind") | equals([])), lossless'
}

@test "no call of a command is missed, from relocation and constructors to destructors" {
	misses_nothing "$WORKLOADS/eager"
	misses_nothing "$WORKLOADS/eager-fixed"
}

@test "no call of a static command is missed" {
	misses_nothing "$WORKLOADS/eager-static"
	misses_nothing "$WORKLOADS/eager-static-pie"
}

@test "no call is missed in a command that is a script's interpreter" {
	echo "#!$WORKLOADS/eager" >interpreted
	chmod +x interpreted
	misses_nothing ./interpreted
}
