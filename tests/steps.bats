#!/usr/bin/env bats
# Step rows against the workload's own counts and clock.
# shellcheck disable=SC2016,SC2154 # jq expands the filters; helpers.bash sets the variables

load helpers

PROBES=(--step begin_step --launch launch_kernel)

setup_file() {
	setup
	start steps 60 1000
	# Many steps then straddle the end of an interval.
	trace steps "${PROBES[@]}" -i 10ms
	mv trace.jsonl paced.jsonl
	mv steps.out paced.out
}

@test "each boundary begins a step, and the last is partial" {
	check paced - 'steps_are_numbered(60), lossless,
		(step_rows[] | [.steps, .boundary] | equals([1, "begin_step"]))'
}

@test "each step holds the first touches, mappings, launches and ioctls of all threads" {
	check paced paced 'steps_hold_their_work($truth)'
}

@test "interval rows add up to the same work" {
	check paced paced 'totals_agree($truth)'
}

@test "a step's faults are those that getrusage counts" {
	check paced paced 'step_faults_agree($truth)'
}

@test "step durations agree with the workload's clock" {
	check paced paced 'step_durations_agree($truth)'
}

@test "steps follow each other without a gap, within the trace" {
	check paced - '(rows("end")[0].duration_ns) as $traced | step_rows
		| (map(.start_ns + .duration_ns)[:-1] as $ends
			| map(.start_ns)[1:] | equals($ends)),
		  (.[0].start_ns | between(0; 120e9)), (sum(.duration_ns) | between(1; $traced))'
}

@test "the end of the process cuts the last step short" {
	start steps 5 0
	attach trace -p "${pid[steps]}" "${PROBES[@]}"
	play steps
	finish steps
	reap trace
	check trace - 'steps_are_numbered(5)'
}

@test "steps above --max-step-rate are summarised, with nothing dropped" {
	start steps 2000 0
	trace steps "${PROBES[@]}" --max-step-rate 10 -i 20ms
	check trace steps 'steps_are_numbered(2000), lossless, totals_agree($truth),
		step_durations_agree($truth), step_faults_agree($truth),
		(step_rows | (map(.steps) | (.[:10] | unique | equals([1])),
				(max | between(2; 2000))),
			(.[] | . as $row | $truth[.step:.step + .steps]
			| [sum(.first_touch_bytes), sum(.mappings), sum(.launches), sum(.ioctls)]
			| equals($row | [.first_touch_bytes, .mappings, .launches, .ioctls])))'
	check trace - 'step_rows[] | select(.steps > 1) | . as $row
		| (.histogram | sum(.count)
			| equals($row.steps - if $row.partial then 1 else 0 end)),
		  (.min_ns | between(1; $row.max_ns)), (.max_ns | between(1; $row.duration_ns))'
	check_schema trace.jsonl paced.jsonl
}

@test "by default the recording grows by at most 1000 steps a second, after a burst of 1000" {
	start steps 5000 0
	trace steps --step begin_step
	check trace steps 'steps_are_numbered(5000),
		(step_rows | map(.steps)[:1000] | max | equals(1)),
		(step_rows | length | between(1000; 1010 + 2 * $truth[-1].after_ns / 1e6))'
}
