#!/usr/bin/env bats
# --max-overhead thins a storm, marks what it estimates, and leaves the rest exact.
# shellcheck disable=SC2016,SC2154 # jq expands the filters; the helpers set the variables

load helpers

# await_rows COUNT CONDITION
await_rows() {
	local deadline=$((SECONDS + PATIENCE))
	until (($(jq -cR "fromjson? | select($2)" trace.jsonl | wc -l) >= $1)); do
		((SECONDS < deadline)) || fail "trace.jsonl has not $1 rows with $2"
		sleep 0.1
	done
}

# begin_storm MODE WORK_NS OPTION...
begin_storm() {
	start storm "$1" "$2"
	attach trace -p "${pid[storm]}" -s calls -i 100ms --max-overhead 1 --step step --launch quiet "${@:3}"
	open_gate storm
}

calm_down() {
	open_gate storm
	await_line storm 'waiting: stormed'
}

end_storm() {
	play storm
	detach trace
	finish storm
}

# On a loaded machine a window may catch the job asleep, or alone on a CPU. Unscaled counts would
# be a tenth of the truth or less.
near='(. / $truth[0].calls | between(0.25; 4))'
rest_is_exact='lossless,
	(rows("step") | sum(.steps) | equals($truth[0].steps)),
	(rows("launch") | map(select(.name == "quiet")) | (sum(.calls) | equals($truth[0].steps)), all(has("estimated") | not))'

@test "a launch storm is estimated, and counted exactly again when it has passed" {
	begin_storm launch 5000 --launch hot
	await_rows 12 '.kind == "launch" and .estimated'
	calm_down
	await_rows 1 '.kind == "launch" and .name == "hot" and (.estimated | not) and .calls < 10'
	end_storm
	check trace storm "$rest_is_exact,
		(launches(\"hot\") | $near),
		(rows(\"step\") | sum(.launches) | $near)"',
		(rows("launch") | map(select(.estimated)) | all(.observed_share | between(0; 1))),
		(rows("step") | map(select(.step < $truth[0].storm_steps and (.estimated | not)).launches) | all(. == $truth[0].per_step + 1)),
		(rows("step") | any(.estimated and .observed_share < 1)),
		(rows("thinned") | map(.name) | unique | equals(["hot"])),
		(rows("overhead") | any(.source == "calls" and .thinned == 1 and .budget_ratio == 0.01))'
	check_schema trace.jsonl
	contains trace.err 'hot +[~>][0-9,]+$'
	contains trace.err 'quiet +[0-9,]+$'
	"$STEPSCOPE" report -f json trace.jsonl |
		jq -e '(.launches | map({(.name): .estimated}) | add) == {hot: true, quiet: null} and .steps[0].estimated'
}

@test "a malloc storm is estimated, without false leaks or peaks" {
	begin_storm malloc 50000 -s +heap
	await_rows 12 '.kind == "heap_sizes" and .estimated'
	calm_down
	end_storm
	check trace storm "$rest_is_exact,
		(rows(\"heap\") | sum(.allocations) | $near),
		(rows(\"step\") | sum(.allocations) | $near)"',
		(rows("heap_live") | all(.estimated), (map(select(.phase == "peak")) | sum(.blocks) | between(1; 66)),
			(map(select(.phase == "end")) | sum(.blocks) | between(0; 2)))'
	check_schema trace.jsonl
	contains trace.err '[~>][0-9,]+ allocations'
	"$STEPSCOPE" report -f callgrind trace.jsonl >heap.callgrind 2>&1
	contains heap.callgrind 'counts of malloc are scaled up'
}

@test "markers do not pair across a gap" {
	begin_storm markers 20000 --events
	await_rows 8 '.kind == "range" and .estimated'
	calm_down
	end_storm
	# Had a pop closed the wrong push, an outer range would lack the work that it holds.
	check trace storm "$rest_is_exact"',
		(rows("event") | map(select(.name == "outer" and .duration_ns)) | length > 0, all(.duration_ns >= 20000)),
		(rows("event") | map(select(.category == "range" and .duration_ns))
			| map(select(.name == "outer")) | sort_by(.start_ns)
			| [.[:-1], .[1:]] | transpose | all(.[0].start_ns + .[0].duration_ns <= .[1].start_ns))'
}

@test "what cannot be thinned stays exact, and a note says that it exceeds the budget" {
	start storm launch 2000
	attach trace -p "${pid[storm]}" -s calls --max-overhead 0.1 --step hot
	open_gate storm
	await_line trace 'stepscope: what is never thinned'
	calm_down
	end_storm
	check trace storm '(rows("step") | (sum(.steps) | equals($truth[0].calls)), all(has("estimated") | not)),
		(rows("note") | map(select(.message | test("never thinned"))) | length | equals(1)),
		(rows("thinned") | equals([]))'
}

@test "a budget that is no percentage is refused" {
	for budget in 0 51 nan fast 1x; do
		refused 2 'takes a percentage' "$STEPSCOPE" record --max-overhead $budget -o precious -- true
	done
}
