#!/usr/bin/env bats
# Merging recordings: a real job of four ranks that are attached one by one, and simulated jobs.
# shellcheck disable=SC2016,SC2034,SC2154 # jq has its own variables; the loaded files set the others

load helpers
load lockstep
load made_up

COMMON_OPTIONS=(-s calls -i 100ms --step advance)

# Seconds by which each rank's host is made to be ahead.
OFFSETS=(0 3 -7 60)

# as_host NAME SECONDS: rewrites a recording as if another host with another clock had made it.
as_host() {
	jq -c --arg host "$1" --argjson by "$2" '.host = $host |
		.timestamp |= (.[:19] + "Z" | fromdate + $by | todate[:19]) + .[19:]'
}

setup_file() {
	local rank
	setup
	lockstep work=0 jitter=12
	release
	for rank in 0 1 2 3; do
		attach "real.$rank" -p "${rank_pid[rank]}"
		await_steps 5
	done
	await_steps 90
	detach real.{0,1,2,3}
	end_lockstep
	mkdir hosts
	for rank in 0 1 2 3; do
		as_host "host$rank" "${OFFSETS[rank]}" <"real.$rank.jsonl" >"hosts/$rank.jsonl"
	done
}

# merges FILTER RECORDING...: FILTER is true of the first job, and $jobs are all of them.
merges() {
	reports -f json "${@:2}"
	jq -e --slurpfile truth truth '.cluster.jobs as $jobs | $jobs[0] | '"$1" out >/dev/null ||
		fail "not $1:" "$(jq -c .cluster out)" "$(<truth)"
}

# simulate FOLDER OPTION...: four hosts, attached seven steps apart, whose clocks are steps apart.
simulate() {
	rm -rf "$1"
	"$WORKLOADS/made_up_cluster" "$1" hosts=4 ranks=8 stagger=7 offset_us=370000 "${@:2}" >truth
}

# The workload's number for each real rank's step 0: that of the step which began nearest to it.
real_truth() {
	local rank
	for rank in 0 1 2 3; do
		jq -sc --slurpfile log "rank.$rank.out" --argjson offset "${OFFSETS[rank]}" '
			(.[0].timestamp | (.[:19] + "Z" | fromdate) * 1e6 + (.[20:26] | tonumber)) as $origin |
			[limit(9; .[] | select(.kind == "step")) | ($origin + .start_ns / 1000) as $start |
				($log | min_by(.start_us - $start | fabs).step) - .step] |
			{first_step: sort[length / 2 | floor], offset_ns: ($offset * 1e9)}' "real.$rank.jsonl"
	done >truth
}

REAL_SHIFTS='[.ranks[].step_shift] == [$truth[].first_step - $truth[0].first_step] and
	([.ranks[].step_shift] | unique | length) == 4'
SHIFTS='[.ranks[].step_shift] == [$truth[] | .first_step + 0 * range(.ranks)]'
WITHIN_BOUNDS='[.clocks, $truth] | transpose[1:] | length == 3 and
	all((.[0].offset_ns - .[1].offset_ns | fabs) <= .[0].error_ns and .[0].method == "collectives")'
WITHIN_20_US='[.clocks, $truth] | transpose[1:] | length == 3 and
	all((.[0].offset_ns - .[1].offset_ns | fabs) < 20000)'

@test "real ranks that were attached one by one get the workload's own step numbers" {
	real_truth
	merges "$REAL_SHIFTS"' and .alignment == "collectives"' real.{3,1,0,2}.jsonl
	merges '[.groups[] | [.size, [.members[].rank]]] | sort == [[2, [0, 1]], [2, [2, 3]], [4, [0, 1, 2, 3]]]' \
		real.?.jsonl
}

@test "so do they on hosts whose clocks are seconds apart, and each offset is within its error" {
	real_truth
	merges "$REAL_SHIFTS"' and .alignment == "collectives"' hosts
	merges "$WITHIN_BOUNDS" hosts
	merges '[.clocks[1:][].error_ns] | max < 5e8' hosts
}

@test "the simulator's recordings are valid" {
	simulate job hosts=1 ranks=2 steps=12 events=1 lossy=1
	check_schema job/*
}

@test "a late rank, several calls in a row and lost calls do not skew steps or clocks" {
	for option in late=5 buckets=4 lossy=0 offset_us=60000000; do
		simulate job "$option"
		merges "$SHIFTS"' and .alignment == "collectives" and ('"$WITHIN_BOUNDS) and ($WITHIN_20_US)" job
	done
}

@test "a runtime's own sequence numbers align steps that have no jitter" {
	simulate job numbered=1 jitter_us=0
	merges "$SHIFTS"' and .alignment == "sequence" and ('"$WITHIN_BOUNDS)" job
}

@test "calls that only enqueue are aligned by step times, wherever the step begins" {
	for option in wait_first=0 wait_first=1; do
		simulate job enqueue=1 late=5 "$option"
		merges "$SHIFTS"' and .alignment == "step_times" and ('"$WITHIN_20_US)"' and
			all(.clocks[]; has("error_ns") | not)' job
	done
}

@test "where only the wall clock can align, the report says so and gives no offset" {
	simulate job jitter_us=0 offset_us=1000
	merges "$SHIFTS"' and .alignment == "wall_clock" and all(.clocks[]; has("offset_ns") | not)' job
	reports job
	contains out 'aligned only by the wall clock'
	contains out 'offset of 3 of 4 hosts could not be measured'
}

@test "calls that the wall clock pairs wrongly give no bandwidth as sure" {
	simulate job hosts=2 ranks=2 steps=8 stagger=0 offset_us=105000 jitter_us=8000
	merges '.alignment == "wall_clock" and [.ranks[].step_shift] != [0, 0]' job
	same "$(jq -c '[.bandwidth.collectives[] | [.op, .at_least]]' out)" '[["allreduce",true]]'
}

@test "a clock's drift is measured" {
	simulate job drift_ppm=50
	merges '[.clocks[1:][].drift_ppm] | length == 3 and all(. > 45 and . < 55)' job
}

@test "without steps, events match the calls, and rows alone are called an estimate" {
	simulate job stepless=1 events=1
	merges '.groups[0] | .alignment == "collectives" and ([.members[].last_sequence] | unique) == [199]' job
	merges "$WITHIN_20_US" job
	simulate job stepless=1
	merges '.groups[0].alignment == "estimate" and all(.clocks[]; has("offset_ns") | not)' job
}

@test "the order of files and lines, and a file that is read twice, change nothing" {
	simulate job buckets=3
	reports -f json job
	jq .cluster out >expected
	{ head -n 1 job/node1.jsonl && tail -n +2 job/node1.jsonl | tac; } >reversed.jsonl
	cp job/node2.jsonl copy.jsonl
	reports -f json job/node3.jsonl copy.jsonl reversed.jsonl job/node{2,0}.jsonl
	jq .cluster out | diff expected -
}

@test "two jobs at once, and two runs of one job, are not mixed" {
	simulate first job=0
	simulate again job=0 seed=2 start_s=1767323100
	simulate other job=9 seed=3
	rm first/node3.jsonl
	merges '[$jobs[] | [.job, (.ranks | length), .alignment]] ==
		[["9", 8, "collectives"], [null, 8, "collectives"], [null, 6, "collectives"]]' first again other
	reports first
	contains out '6 of 8 ranks .* not recorded: 6-7'
}

@test "a thousand ranks fit 80 columns and fill no table; one process has no section" {
	simulate job hosts=128 ranks=1024 steps=3 stagger=0 offset_us=0 late=700
	reports job
	contains out '^Ranks +1,024 ranks of train on 128 hosts, job 4711'
	contains out '^  700 +node87 '
	same "$(awk 'length > 80' out)" ''
	same "$(grep -ci 'lightest\|too many' out)" 0
	reports real.0.jsonl
	same "$(grep -c '^Ranks' out)" 0
}
