#!/usr/bin/env bats
# Samples and sleeps against the workload's own clocks.
# shellcheck disable=SC2016,SC2154 # jq expands the filters; helpers.bash sets the variables

load helpers

CPU=(-s 'calls,cpu' --sample-rate 997)

setup_file() {
	setup
	start profiled steps 7 30
	trace profiled "${CPU[@]}" --step begin_step -i 200ms
	mv trace.jsonl steps.jsonl
	mv profiled.out steps.out
}

@test "functions have their shares of the CPU time, in each step and in the kernel" {
	check steps steps 'loses_only_skipped_hits, functions_have_their_cpu_time($truth; 0.25),
		(profile("cpu_sample")
		| (under("heavy") | group_by(.step) | (map(.[0].step) | equals([range(7)])),
			(map(sum(.cpu_ns)) | median | near(90e6; 0.25; 0))),
		  (under("read_zeroes") | sum(select(.in_kernel).samples) / sum(.samples) | between(0.8; 1)),
		  (under("heavy") | sum(select(.in_kernel).samples) / sum(.samples) | between(0; 0.3)))'
	check_schema steps.jsonl
}

@test "a source that runs on request is not called off, as a default one is" {
	check steps - '([source("heap")] | equals([])), (source("memory").off | matches("not selected"))'
}

@test "sleeps have their lines, steps and times, and only vfork's is uninterruptible" {
	check steps steps 'lines_have_their_sleeps($truth; 3), (profile("blocked")
		| (under("wait_for_futex") | sum(select(.uninterruptible | not).waits) | equals(7)),
		  (under("wait_for_vfork") | sum(select(.uninterruptible).blocked_ns)
			| between(7 * 15e6; infinite)),
		  (under("nap") | sum(select(.uninterruptible).blocked_ns) / sum(.blocked_ns)
			| between(0; 0.2)))'
}

@test "the stepping thread's sleeps add up to the step row's, and an idle thread's to the step" {
	check steps steps 'idler_fills_the_steps($truth), (rows("blocked") as $rows | rows("step")
		| map(select(.blocked_ns) as $step | $rows
			| sum(select(.tid == $step.pid and .step == $step.step).blocked_ns) - $step.blocked_ns)
		| median | near(0; 0; 3))'
}

@test "a process that sleeps from before the attach to the end shows where, and is not woken" {
	start profiled naps 0 0
	idler=/proc/${pid[profiled]}/task/$(jq .idler profiled.out)/status
	before=$(grep ctxt_switches "$idler")
	attach trace -p "${pid[profiled]}" -s cpu -i 100ms
	await_row trace '.kind == "blocked"'
	sleep 0.3
	detach trace
	same "$(grep ctxt_switches "$idler")" "$before"
	check trace profiled 'rows("end")[0] as $last | idler($truth)
		| (sum(.waits) | equals(0)), (under("idle") | sum(.blocked_ns) | near($last.duration_ns; 0; 0.001)),
		  (map(.blocked_ns / .interval_ns) | median | between(0.8; 1.2))'
	check trace profiled 'profile("blocked") | map(select(.tid == .pid)) | under("gate")
		| length > 0'
}

@test "new threads and children are sampled, and waiting for a CPU is not sleep" {
	record "${CPU[@]}" -- taskset -c "$(awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status)" \
		"$WORKLOADS/profiled" crowd 5 25
	check trace trace 'loses_only_skipped_hits, functions_have_their_cpu_time($truth; 0.25),
		lines_have_their_sleeps($truth; 3),
		(profile("cpu_sample") | under("heavy") | map([.pid, .tid]) | unique
			| equals($truth | map(select(.cpu_ns) | [.pid, .tid]) | unique)),
		(profile("blocked") | under("heavy") | sum(.blocked_ns) | between(0; 100e6))'
}

@test "beyond --max-stacks every sample still counts, and the shares stay right" {
	start profiled crowd 3 150
	trace profiled "${CPU[@]}" --max-stacks 100
	check trace profiled 'loses_only_skipped_hits, functions_have_their_cpu_time($truth; 0.4),
		(rows("cpu_sample") as $rows | $truth | map(select(.cpu_ns)) | group_by(.tid)[] as $own
			| $rows | sum(select(.tid == $own[0].tid).cpu_ns) | near($own | sum(.cpu_ns); 0.25; 0)),
		(rows("end")[0].duration_ns as $ns | rows("cpu_sample")
			| sum(select(.site and (.site_estimated | not)).samples)
			| between(50; 100 * ($ns / 1e9 + 1.1)))'
}

@test "only the window of steps is recorded" {
	start profiled steps 5 10
	attach trace -p "${pid[profiled]}" "${CPU[@]}" --step begin_step --start-step 2 --steps 2
	play profiled
	reap trace
	check trace profiled 'idler_fills_the_steps($truth),
		(rows("cpu_sample", "blocked") | map(select(.pid == $truth[1].pid).step // empty) | unique
			| equals([2, 3])),
		(idler($truth) | map(.step) | unique | equals([2, 3])),
		(rows("blocked") | map(select(.pid != $truth[1].pid).pid) | unique | length | equals(2))'
}

@test "beyond --max-keys the threads are folded, and the sites and times stay" {
	start profiled crowd 24 5
	trace profiled -s cpu --max-keys 8 -i 1h
	check trace profiled 'profile("blocked") | (map(select(.tid)) | length | equals(8)),
		(under("nap") | any(.other), (sum(select(.uninterruptible | not).waits) | equals(25)))'
}

@test "every sleep is counted once, or as lost where the ring is full" {
	start profiled naps 6000 50
	attach trace -p "${pid[profiled]}" -s cpu -i 100ms
	attach tiny -p "${pid[profiled]}" -s cpu --ring-size 4K
	kill -STOP "${pid[tiny]}"
	play profiled
	kill -CONT "${pid[tiny]}"
	detach trace tiny
	WAITS='$truth[1] as $own | (rows("blocked") | sum(select(.tid == $own.tid).waits))
		+ lost("waits") - $own.waits'
	check trace profiled "loses_only_skipped_hits, (lost(\"probe_hits\") as \$skipped
		| $WAITS | between(-\$skipped; 3))"
	check tiny profiled "lost(\"waits\") > 5000, (lost(\"probe_hits\") as \$skipped
		| $WAITS | between(-\$skipped; 20))"
}

@test "a sample rate that is out of range, or without the source, is refused" {
	refused 2 '--sample-rate takes' "$STEPSCOPE" record -s +cpu --sample-rate 0 -p $$
	refused 2 'give -s \+cpu' "$STEPSCOPE" record --sample-rate 50 -p $$
}
