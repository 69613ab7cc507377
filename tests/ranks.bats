#!/usr/bin/env bats
# The ranks in process rows, under real launchers, and that the rest of the environment stays out.
# shellcheck disable=SC2016,SC2154 # jq expands the filters; helpers.bash sets the variables

load helpers

SECRET=correct-horse-battery-staple

setup_file() {
	setup
	# Says what its launcher told it, then stays until the file "hold" is unlocked.
	cat >worker <<-'END'
		#!/bin/sh
		echo "{\"pid\": $$, \"rank\": $(printenv "$1")}" >>workers.out
		exec flock --shared --no-fork hold true
	END
	chmod +x worker
}

# launch LAUNCHER...: traces it from before its start, as if srun had started it as task 5 of 9.
# Launchers listen on every interface, so it gets a network of its own, with only a loopback.
launch() {
	rm -f workers.out
	spawn holder flock hold sh -c 'echo "waiting: ready" >&2; read -r line'
	await_line holder 'waiting: ready'
	spawn launcher env API_TOKEN=$SECRET SLURM_PROCID=5 SLURM_LOCALID=0 SLURM_STEP_ID=0 \
		SLURM_STEP_NUM_TASKS=9 SLURM_JOB_ID=77 unshare --net sh -c \
		'ip link set lo up && echo "waiting: ready" >&2 && read -r line && exec "$@"' sh "$@"
	await_line launcher 'waiting: ready'
	attach trace -p "${pid[launcher]}" -i 100ms
	open_gate launcher
	await_row trace '.comm == "flock" and .rank == 0'
	await_row trace '.comm == "flock" and .rank == 1'
	export LAUNCHER=${pid[launcher]}
	finish holder
	reap launcher
	reap trace

	check trace workers '(rows("process") | map(select(.comm == "flock")) | sort_by(.rank)
			| map([.pid, .rank, .local_rank, .world_size, .job])
			| equals($truth | sort_by(.rank) | map([.pid, .rank, .rank, 2, "77"]))),
		(of(env.LAUNCHER) | rows("process") | [first.rank, last.rank, last.job]
			| equals([5, null, "77"]))'
	same "$(cat trace.jsonl trace.err | grep -c -e $SECRET -e API_TOKEN)" 0
}

@test "mpirun's workers have its ranks, and mpirun has none" {
	launch mpirun --allow-run-as-root --oversubscribe --mca plm isolated --mca ras ^slurm -n 2 \
		./worker OMPI_COMM_WORLD_RANK
}

@test "torchrun's workers have its ranks, and torchrun has none" {
	launch torchrun --nproc_per_node 2 --master_addr 127.0.0.1 --monitor_interval 0.1 \
		--redirects 1 --tee 1 --log_dir logs --no_python ./worker RANK
}

@test "a process whose main thread has exited has its rank" {
	spawn headless env RANK=6 WORLD_SIZE=8 /usr/bin/python3 -c 'if True:
		import ctypes, os, threading
		threading.Thread(target=lambda: (os.read(0, 1), os._exit(0))).start()
		ctypes.CDLL(None).pthread_exit(None)'
	local deadline=$((SECONDS + PATIENCE))
	until grep -q '^State:.*zombie' "/proc/${pid[headless]}/status"; do
		((SECONDS < deadline)) || fail 'the main thread did not exit'
		sleep 0.05
	done
	attach trace -p "${pid[headless]}"
	detach trace
	finish headless
	check trace - 'rows("process") | map([.rank, .world_size]) | equals([[6, 8]])'
}
