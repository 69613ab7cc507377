#!/usr/bin/env bats
# Per-step counters against the workload's getrusage, its CPU clock and the migrations it forces.
# shellcheck disable=SC2016,SC2154 # jq expands the filters; helpers.bash sets the variables

load helpers

STEP=(--step begin_step -s 'calls,counters')

# A busy machine may delay any one reading, and its host may steal time, which the task clock counts
# and the CPU clock does not. The task clock leaves out the switches themselves.
FILTERS='def measured: step_rows | map(select(has("task_clock_ns")));
	def agree($truth): measured | map(select(.partial | not) | .own = $truth[.step])
		| (length | between(2; $truth | length)),
		  (.[] | .own as $own | (.cpu_migrations | equals($own.migrations)),
			(.context_switches - $own.switches | between(-6; 6))),
		  (map(.task_clock_ns / .own.cpu_ns) | sort | .[length / 2 | floor]
			| between(0.8; 1.1));
	def in_time: step_rows[] | . as $row | has("task_clock_ns", "context_switches", "cpu_migrations")
		| equals($row | has("counters_lag_ns") and .counters_lag_ns * 20 <= .duration_ns);'

setup() {
	cd "$BATS_FILE_TMPDIR" || return
	[[ $BATS_TEST_DESCRIPTION == *libperf* ]] || grep -q . "$BUILD/libperf.choice" ||
		skip 'built without libperf'
}

perf_descriptors() {
	find "/proc/${pid[$1]}/fd" -lname '*perf_event*' | wc -l
}

has_pmu() {
	perf stat -x , -e instructions true 2>&1 | grep -q '^[0-9]'
}

@test "steps count the threads that were there and those that came, but no child process" {
	start counted 8 100 0
	trace counted "${STEP[@]}"
	check trace counted "$FILTERS"' steps_are_numbered(8), agree($truth), in_time'
	check_schema trace.jsonl
}

@test "500 threads are counted, and cost no descriptor before their first step" {
	(($(ulimit -Hn) >= 8192)) || skip 'the hard limit on open files is below 8192'
	start counted 8 150 500
	attach trace -p "${pid[counted]}" "${STEP[@]}"
	before=$(perf_descriptors trace)
	((before < 100))
	play counted
	await_row trace '.kind == "step"'
	(($(perf_descriptors trace) - before >= 3 * 502))
	same "$(perf_descriptors counted)" 0
	detach trace
	finish counted
	check trace counted "$FILTERS"' agree($truth), in_time'
}

@test "the first step and the one that the exit cuts short are right or absent" {
	record "${STEP[@]}" -- "$WORKLOADS/counted" 2 1000 0 exit
	check trace trace "$FILTERS"' steps_are_numbered(2), in_time,
		(measured | (length | between(1; 2)), (.[] | $truth[.step] as $own
			| (.cpu_migrations | equals($own.migrations)),
			  (.context_switches - $own.switches | between(-6; 12))))'
}

@test "a window of steps has counters" {
	start counted 9 100 0
	attach trace -p "${pid[counted]}" "${STEP[@]}" --start-step 3 --steps 5
	play counted
	reap trace
	finish counted
	check trace counted "$FILTERS"' (step_rows | map(.step) | equals([3, 4, 5, 6, 7])),
		agree($truth), in_time'
}

@test "steps that pass while the tracer is stopped have no counters" {
	start counted 4 20 0
	attach trace -p "${pid[counted]}" "${STEP[@]}"
	kill -STOP "${pid[trace]}"
	play counted
	finish counted
	kill -CONT "${pid[trace]}"
	reap trace
	check trace - "$FILTERS"' steps_are_numbered(4), (measured | equals([]))'
}

@test "with too few descriptors, the steps remain and one note names the limit" {
	start counted 3 20 100
	spawn trace prlimit --nofile=256:256 "$STEPSCOPE" record -o trace.jsonl \
		-p "${pid[counted]}" "${STEP[@]}" -i 20ms
	await_line trace 'stepscope: tracing'
	play counted
	await_row trace '.kind == "step"'
	detach trace
	finish counted
	check trace - "$FILTERS"' steps_are_numbered(3), (measured | equals([])),
		(rows("note") | map(select(.source == "counters").message | test("ulimit -Hn"))
			| equals([true]))'
}

@test "without a PMU its fields are absent, and the header says so" {
	! has_pmu || skip 'this machine has a PMU'
	record "${STEP[@]}" -- "$WORKLOADS/counted" 5 100 0 exit
	check trace - "$FILTERS"' (measured | length > 0),
		(step_rows[] | has("cycles", "instructions", "node_misses") | not),
		(source("counters").blind | join(" ") | matches("for want of a PMU"))'
}

@test "a step's instructions are those that perf stat counts" {
	has_pmu || skip 'this machine has no PMU'
	perf stat -x , -e instructions -o stat.csv "$WORKLOADS/counted" 9 100 0 exit \
		</dev/null >/dev/null 2>&1
	record "${STEP[@]}" -- "$WORKLOADS/counted" 9 100 0 exit
	# Nine steps hold 36 equal labours, the children's included; a step counts 2, 3 or 4.
	TOTAL=$(awk -F , '/instructions/ { sum += $1 } END { print sum }' stat.csv) check trace - '
		step_rows | map(select(has("instructions"))
			| .instructions / (2 + .step % 3) * 36 / (env.TOTAL | tonumber))
		| sort | .[length / 2 | floor] | between(0.7; 1.3)'
}

@test "-s -counters opens none, and counters alone are refused" {
	record --step begin_step -s -counters -- "$WORKLOADS/counted" 3 20 0 exit
	check trace - '(source("counters").off | matches("-s")),
		(step_rows[] | has("task_clock_ns", "counters_lag_ns") | not)'
	refused 2 'need the calls source' "$STEPSCOPE" record -s counters -p $$
}

@test "without libperf, make says so once and the header says why the source is off" {
	unsanitized 'the objects do not link into a plain build'
	mkdir bare
	cp -a "$BUILD"/{bpf,user,libperf.choice} bare
	# Only the file that knows libperf is compiled again.
	build() { env -u MAKEFLAGS make -s -C "$TESTS/.." BUILD="$PWD/bare" "$@" 2>&1; }
	echo 'another choice' >bare/libperf.choice
	same "$(build LIBPERF=0 | grep -c 'without libperf')" 1
	same "$(build LIBPERF=0)" ''
	STEPSCOPE=$PWD/bare/stepscope record --step begin_step -- "$WORKLOADS/counted" 2 0 0 exit
	check trace - 'steps_are_numbered(2), (source("counters").off | matches("without libperf"))'
}
