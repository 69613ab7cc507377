#!/usr/bin/env bats
# The finding straggler and the bandwidth, on four ranks under mpirun, against the ranks' own clocks.
# shellcheck disable=SC2016,SC2154 # jq expands the filters; helpers.bash sets the variables

load helpers
load lockstep

# together SOURCES OPTION...: one recording of all the job's steps.
together() {
	rm -f trace*.jsonl
	lockstep "${@:2}"
	attach trace -p "${pid[job]}" --step advance -s "$1"
	release
	end_lockstep
	reap trace
}

# staggered OPTION...: a recording of each rank, each begun some steps after the last.
staggered() {
	local rank
	rm -f trace*.jsonl
	lockstep "$@"
	release
	for rank in 0 1 2 3; do
		await_steps 2
		attach "trace$rank" -p "${rank_pid[rank]}" --step advance -s calls
	done
	await_steps 24
	end_lockstep
	for rank in 0 1 2 3; do reap "trace$rank"; done
}

# reported FILTER [OPTION...]: as check, for the report. `stragglers` are the findings' details.
reported() {
	"$STEPSCOPE" report -f json "${@:2}" trace*.jsonl >report.jsonl
	check report job '
		def stragglers: [.findings[] | select(.rule == "straggler").details];
		def median: sort | .[length / 2 | floor];
		def by_step(f): $truth | group_by(.step) | map(sort_by(.rank) | f);
		.[0] | '"$1"
}

# names RANK: alone, by as much as the log says, give or take a third.
names() {
	reported 'by_step(.['"$1"'].arrived_us - (map(.arrived_us) | sort | .[1])) as $late_us
		| stragglers | (map(.rank) | equals(['"$1"'])),
		(.[0] | (.late_steps / .steps | between(0.5; 1)),
			(.mean_late_ns / 1000 / ($late_us | add / length) | between(0.67; 1.33)))'
}

# A busy machine can really hold up one rank for a while. Its log then shows that too.
names_none() {
	reported 'stragglers | map(.rank as $rank | select(.late_ns / 1000 / 2 > (by_step(
			.[$rank].arrived_us - (map(.arrived_us) | sort | .[1]) | fmax(.; 0)) | add)
			or .late_ns > .compared_ns / 3)) | equals([])'
	reported 'stragglers | equals([])' --threshold straggler=20%
}

@test "a rank that sleeps is named with its delay and line, and the partner that it delays is not" {
	together calls,cpu steps=20 late=2
	names 2
	reported 'stragglers[0] | [.state, .basis, .line.function] | equals(["blocked", "blocking_calls", "dawdle"])'
	contains trace.err 'Rank 2 \(pid'
	reported 'stragglers | equals([])' --threshold straggler=95%
}

@test "with no rank delayed there is no finding, and the bandwidth is that of the ranks' clocks" {
	together calls steps=20 work=30 bytes=4194304
	names_none
	reported '(by_step(map(.left_us - .entered_us) | min) | add / 1e6) as $seconds
		| .bandwidth.collectives[] | select(.ranks == 4)
		| ([.op, .calls, .mean_bytes, .at_least] | equals(["allreduce", 20, 4194304, false])),
		(.algorithm_bytes_per_s / (20 * 4194304 / $seconds) | between(0.99; 1.5)),
		(.bus_bytes_per_s / .algorithm_bytes_per_s | between(1.499; 1.501))'
	contains trace.err '^  allreduce +4 +4.00 MiB +20 .*B/s'
}

@test "staggered attaches: a rank that faults is named" {
	staggered late=1 how=faulting
	names 1
	reported 'stragglers[0] | .state != "blocked", .own.faults > 100 + .peers.faults'
}

@test "staggered attaches: no finding without a delay" {
	staggered work=30
	names_none
}

@test "calls that only enqueue, with staggered attaches: the rank is named, and there is no bandwidth" {
	staggered via=nccl late=3
	names 3
	reported '(stragglers[0] | [.state, .basis] | .[0] != "on_cpu" and .[1] == "enqueue_and_sync"),
		(.bandwidth | [.collectives, .left_out[].cause] | equals([[], "enqueued"]))'
	contains trace0.err 'Bandwidth unknown: .* only enqueue'
}

@test "calls that only enqueue: no finding without a delay" {
	together calls via=nccl steps=20 work=30
	names_none
}
