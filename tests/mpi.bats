#!/usr/bin/env bats
# Calls, bytes and groups of Open MPI and MPICH programs that are running before the attach.
# shellcheck disable=SC2016,SC2154 # jq expands the filters; helpers.bash sets the variables

load helpers
load collectives

# launch LIBRARY RANKS PROGRAM ARGUMENT...: runs "job" up to each rank's gate. Launchers listen on
# every interface, so it gets a network of its own. A failed test's job ends with its PID namespace.
launch() {
	local rank launcher=(mpiexec.hydra -launcher fork -hosts 127.0.0.1 -genv UCX_TLS 'self,posix')
	[[ $1 == mpich ]] || launcher=(mpirun.openmpi --allow-run-as-root --oversubscribe
		--bind-to none --mca plm isolated --mca ras ^slurm --mca pml ob1
		--mca btl 'self,vader' --mca mpi_yield_when_idle 1)
	ranks=$2
	rm -f gate.* rank.*.out
	for ((rank = 0; rank < ranks; rank++)); do mkfifo "gate.$rank"; done
	spawn job unshare --net --pid --kill-child --mount-proc \
		sh -c 'ip link set lo up && exec "$@"' sh "${launcher[@]}" -n "$ranks" \
		sh -c 'rank=${OMPI_COMM_WORLD_RANK-$PMI_RANK}; exec "$@" <>gate.$rank >rank.$rank.out' \
		sh "$WORKLOADS/$3.$1" "${@:4}"
	for ((rank = 0; rank < ranks; rank++)); do await_line job 'waiting: ready'; done
}

# follow OPTION...: attaches "trace", and opens the gates.
follow() {
	local rank
	attach trace -s calls -p "${pid[job]}" "$@"
	for ((rank = 0; rank < ranks; rank++)); do echo >"gate.$rank"; done
}

conclude() {
	reap job
	reap trace
	cat rank.*.out >job.out
}

operations_are_exact() {
	launch "$1" 2 mpi_calls operations
	follow --events
	conclude
	check_collectives job 'as_printed($truth),
		(waits | equals([["MPI_Wait", 2, 2], ["MPI_Waitall", 2, 2]])),
		(notes("MPI") | equals([])),
		(rows("collective")[] | (.returns // 0) == if .op[:1] == "i" then 0 else .calls end),
		(calls_with_groups | of_rank(0) | map(select(.group.identity == "world"))
			| (map(select(.op | test("send|recv")).sequence) | unique | equals([null])),
			(map(select(.op | test("send|recv") | not).sequence) | equals([range(length)])))'
	check_schema trace.jsonl
}

@test "Open MPI: every call has its operation, type, bytes, peer and sequence number" {
	operations_are_exact openmpi
}

@test "MPICH: every call has its operation, type, bytes, peer and sequence number" {
	operations_are_exact mpich
}

@test "check finds MPI in the ranks below a launcher" {
	launch openmpi 2 mpi_calls operations
	"$STEPSCOPE" check -s ioctl -f json -p "${pid[job]}" >check.json
	jq -e '(.job[] | select(.name == "runtimes").found | index("mpi")) and
		any(.files[]; .role == "runtime" and (.path | test("/libmpi.so")))' check.json
	follow
	conclude
	check trace - 'rows("collective") | length > 0'
}

fortran_counts_once() {
	launch "$1" 2 mpi_bindings
	follow --events
	conclude
	check_collectives - 'as_printed([range(2) as $rank | range(1; 4) as $count | {$rank} + (
			{op: "allreduce", datatype: "float64", bytes: (8 * $count)},
			{op: "allgather", datatype: "int32", bytes: (4 * $count)},
			{op: "ibroadcast", datatype: "derived", bytes: (12 * $count), peer: 1})]),
		(waits | equals([["MPI_Wait", 6, 6]]))'
}

@test "Open MPI: a call through mpif.h, mpi or mpi_f08 counts once" {
	fortran_counts_once openmpi
}

@test "MPICH: a call through mpif.h, mpi or mpi_f08 counts once" {
	fortran_counts_once mpich
}

# groups_agree LIBRARY REGEX: the groups whose labels match have no identity, and the others one
# that all their ranks share and no other live group has.
groups_agree() {
	launch "$1" 4 mpi_calls groups
	follow --events
	conclude
	LIBRARY=$1 ANONYMOUS=$2 check_collectives job 'as_printed($truth),
		([range(4) as $rank | ($truth | of_rank($rank) | map(select(.label))) as $made
			| calls_with_groups | of_rank($rank) | group_by(.bytes) | [., $made] | transpose[]
			| {made: .[1], seen: .[0][0].group, sequence: .[0] | map(.sequence)}]
		| (length, (map(.seen.group) | unique | length) | equals(24)),
		(.[] | .made as $made | (.sequence | equals([0, 1])),
			(.seen | [.runtime, .size, .own_rank, .name, .identity == null] | equals([env.LIBRARY,
				$made.size, $made.own_rank, $made.name, ($made.label | test(env.ANONYMOUS))]))),
		(group_by(.made.label)[] | map(.seen.identity) | unique | length | equals(1)),
		(map(select(.seen.identity)) | ("later", "reused") as $gone
			| map(select(.made.label | startswith($gone) | not))
			| group_by(.seen.identity)[] | map(.made.label) | unique | length | equals(1)))'
}

@test "Open MPI: split, named and reused communicators, also from before the attach" {
	groups_agree openmpi bridge
}

@test "MPICH: split, named and reused communicators; a part from before the attach has no identity" {
	groups_agree mpich 'bridge|early'
}

@test "rows are per step, and the rank that is not delayed has the host time" {
	launch openmpi 2 mpi_calls steps
	follow --step advance
	conclude
	check_collectives job 'range(2) as $rank | of_rank($rank)
		| ($truth | of_rank($rank) | sum(.allreduce_ns)) as $clock
		| (rows("step") | sort_by(.step) | map([.collectives, .collective_bytes])
			| equals([range(4) | [2, 84 + 4 * .]])),
		((rows("step") | map(.step) | min) as $first | rows("collective")
			| map(select(.op == "broadcast" and .calls > 0) | [.step - $first, .bytes, .sequence])
			| sort | equals([range(4) | [., 4 + 4 * ., 2 * .]])),
		(rows("collective") | map(select(.op == "allreduce")) | sum(.host_total_ns)
			| between(if $rank == 0 then $clock / 2 else 1 end; $clock))'
}

@test "a call that hangs is pending while the trace runs, in the rank that made it" {
	launch mpich 2 mpi_calls hang
	follow -i 50ms
	await_row trace '.kind == "pending" and .op == "allreduce"'
	echo >gate.1
	conclude
	check_collectives - '(rows("pending") | map(select(.op == "allreduce"))
			| first | [.rank, .bytes, .sequence] | equals([0, 80, 1])),
		(rows("collective") | map(select(.op == "allreduce"))
			| [sum(.calls), sum(.returns)] | equals([2, 2]))'
}

@test "a command's calls are recorded from its first" {
	spawn trace env UCX_TLS=self unshare --net sh -c 'ip link set lo up && exec "$@"' sh \
		"$STEPSCOPE" record -o trace.jsonl -s calls --events -- "$WORKLOADS/mpi_calls.mpich" steps
	open_gate trace
	reap trace
	check_collectives - 'calls_with_groups | map([.bytes, .group.identity, .group.size])
		| equals([range(4) | (4 + 4 * ., 80) | [., "world", 1]])'
}

@test "an unknown library or layout gives calls and times, no other number, and one note" {
	local library
	for library in OTHER OPEN_MPI MPICH; do
		start "mpi_unknown.$library"
		trace "mpi_unknown.$library" -s calls
		check_collectives - '(notes("MPI") | length | equals(1)),
			(rows("collective") | [sum(.calls), sum(.returns), (map(.bytes) | add)]
				| equals([3, 3, null])),
			(rows("group") | map([.identity, .size, .own_rank, .name])
				| equals([[null, null, null, null]]))'
	done
}
