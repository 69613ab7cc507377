# Runs workloads/lockstep.c under mpirun as "job". Rank N reads gate.N and writes rank.N.out.
# shellcheck disable=SC2016,SC2154 # sh expands its script; helpers.bash sets the variables

RANKS=${RANKS:-4}

# lockstep OPTION...: returns with every rank at its first gate, and rank N's PID in ${rank_pid[N]}.
# mpirun listens on every interface, so it gets a network of its own. A failed test's job ends with
# its PID namespace. Open MPI names its shared memory by mpirun's PID, which is 1 in every such job.
lockstep() {
	local rank
	rm -f gate.* rank.*.out communicator.* enough
	for ((rank = 0; rank < RANKS; rank++)); do mkfifo "gate.$rank"; done
	spawn job unshare --net --pid --kill-child --mount-proc \
		sh -c 'ip link set lo up && mount -t tmpfs shm /dev/shm && TMPDIR=/dev/shm exec "$@"' sh \
		mpirun.openmpi --allow-run-as-root --oversubscribe --bind-to none \
		--mca plm isolated --mca ras ^slurm --mca pml ob1 --mca btl 'self,vader' \
		--mca mpi_yield_when_idle 1 -n "$RANKS" \
		sh -c 'rank=$OMPI_COMM_WORLD_RANK; exec "$@" <>gate.$rank >rank.$rank.out' \
		sh "$WORKLOADS/lockstep" "$@"
	for ((rank = 0; rank < RANKS; rank++)); do await_line job 'waiting: ready'; done
	find_ranks
}

find_ranks() {
	local child rank
	declare -ga rank_pid=()
	for child in $(pgrep -P "$(pgrep -P "${pid[job]}")"); do
		rank=$(readlink "/proc/$child/fd/0")
		# shellcheck disable=SC2034 # for the files that load this
		rank_pid[${rank##*.}]=$child
	done
}

# release [RANK]: opens the gate of that rank, or of all.
release() {
	local rank
	for rank in ${1-$(seq 0 $((RANKS - 1)))}; do echo >"gate.$rank"; done
}

steps_done() {
	wc -l <rank.0.out
}

has_done() {
	(($(steps_done) >= $1))
}

# await_steps COUNT: waits until the job has made that many more.
await_steps() {
	eventually has_done $(($(steps_done) + $1))
}

# end_lockstep: ends a job that has no number of steps, waits for it, and leaves its log in job.out.
end_lockstep() {
	touch enough
	reap job
	cat rank.*.out >job.out
}
