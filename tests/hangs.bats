#!/usr/bin/env bats
# stuck_collective on real jobs of four ranks under mpirun, of which rank 2 is stopped in step 8.
# shellcheck disable=SC2016,SC2034,SC2154 # jq has its own variables; the loaded files set the others

load helpers
load lockstep

COMMON_OPTIONS=(-s calls -i 100ms --step advance --threshold stuck_collective=300ms)

has_waited() {
	await_row "$1" '.kind == "pending" and .duration_ns > 500e6'
}

is_stopped() {
	[[ $(ps -o state= -p "$1") == T ]]
}

# hang_job VIA: leaves VIA.jsonl, which has the whole job from its start; VIA.N.jsonl, with a rank
# each, of which the last two begin later; VIA.late.jsonl, which begins after the hang; and
# VIA.healed.jsonl, which goes on to the job's end.
hang_job() {
	local via=$1 rank
	lockstep "via=$via" stop=2 at=8 steps=12 pause=4
	attach "$via" -p "${pid[job]}"
	attach "$via.healed" -p "${pid[job]}"
	for rank in 0 1; do attach "$via.$rank" -p "${rank_pid[rank]}"; done
	release
	for rank in 0 1 2 3; do await_line job 'waiting: paused'; done
	for rank in 2 3; do attach "$via.$rank" -p "${rank_pid[rank]}"; done
	release
	await_line job 'waiting: stopped'
	kill -STOP "${rank_pid[2]}"
	eventually is_stopped "${rank_pid[2]}"
	for rank in 0 1 3; do has_waited "$via.$rank"; done
	attach "$via.late" -p "${pid[job]}"
	has_waited "$via.late"
	detach "$via" "$via".{0,1,2,3,late}
	kill -CONT "${rank_pid[2]}"
	release 2
	reap job
	reap "$via.healed"
	cat rank.*.out >"$via.truth"
}

setup_file() {
	setup
	hang_job mpi
	hang_job nccl
}

# finds FILTER RECORDING...: FILTER is true of the array of stuck_collective findings.
finds() {
	"$STEPSCOPE" report -f json --threshold stuck_collective=300ms "${@:2}" |
		jq '[.findings[] | select(.rule == "stuck_collective")]' >found.json
	jq -e "$1" found.json >/dev/null || fail "not $1:" "$(<found.json)"
}

@test "a call that began before the attach is pending, without a group or a number" {
	check mpi.late - 'map(select(.kind == "process")) as $processes
		| map(select(.kind == "pending") | .key as $key
			| [($processes[] | select(.key == $key) | .rank), .op, .before_attach, .group, .sequence])
		| unique | equals([0, 1, 3] | map([., "allreduce", true, null, null]))'
	check nccl.late - 'map(select(.kind == "pending") | .api) | unique | equals(["cudaStreamSynchronize"])'
	check_schema mpi.late.jsonl
}

@test "a job that is looked at ends as it would have" {
	same "$(wc -l <mpi.truth) $(wc -l <nccl.truth)" '48 48'
}

# Rank 3 waits for rank 2 in their pair, and so the others wait for both.
names_rank_2() {
	finds 'length == 1 and (.[0] | (.summary | startswith("rank 2 never arrived at allreduce"))
		and (.details | .cause == "absent" and .blamed.ranks == "2" and .held.ranks == "0-1,3"
			and (.culprits[0] | .state == "stopped" and any(.frames[]; .function == "gate"))))' "$@"
}

@test "blocking calls: the chain of waits leads to the stopped rank" {
	names_rank_2 mpi.jsonl
	finds '.[0].details.calls | map([.group.size, .sequence, .step, .bytes, .waiting.ranks, .absent.ranks])
		== [[4, 8, 8, 65536, "0-1", "2-3"], [2, 8, 8, 64, "3", "2"]]' mpi.jsonl
	contains mpi.err 'rank 2 never arrived'
}

@test "calls that only enqueue: the rank that is behind is named" {
	names_rank_2 nccl.jsonl
	finds '.[0].details.calls | map([.group.size, .sequence, .api, .waiting.ranks, .absent.ranks])
		== [[4, 8, "cudaStreamSynchronize", "0-1,3", "2"], [2, 8, "cudaStreamSynchronize", "3", "2"]]' nccl.jsonl
}

@test "staggered attaches, with a recording for each rank, name the same rank" {
	names_rank_2 mpi.[0-3].jsonl
	names_rank_2 nccl.[0-3].jsonl
}

@test "a rank whose recording is left out is not blamed" {
	local via
	for via in mpi nccl; do
		finds '.[0] | .details.cause == "not_recorded" and (.summary | test("rank 2 was not recorded"))' \
			"$via".[013].jsonl
	done
}

@test "an attach after the hang names the rank, and where it is" {
	local via
	for via in mpi nccl; do
		finds '.[0].details | .blamed.ranks == "2" and .held.ranks == "0-1,3" and .calls[0].before_attach
			and (.culprits[0] | .state == "stopped" and any(.frames[]; .function == "gate"))' \
			"$via.late.jsonl"
	done
}

@test "the twin that paused, waited as long and then ran to its end has no finding" {
	local via
	for via in mpi nccl; do
		check "$via.healed" - 'any(.kind == "pending" and .duration_ns > 500e6)'
		finds '. == []' "$via.healed.jsonl"
	done
}

@test "an idle process is no hang, and the look at it touches no memory beyond its stacks" {
	start idle_threads 8
	attach look -p "${pid[idle_threads]}"
	await_row look '.kind == "site" and .state == "silent"'
	detach look
	finish idle_threads
	same "$(<idle_threads.out)" 0
	finds '. == []' look.jsonl
}
