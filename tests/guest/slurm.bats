#!/usr/bin/env bats
# --job with real Slurm, under cgroup v1 on the older kernel and v2 on the newer.
#
# further guest: -k 6.1 -n 1
# guest: -k 6.12 -n 1
# shellcheck disable=SC2016,SC2154 # jq expands the filters; helpers.bash sets the variables
# shellcheck disable=SC2086 # LAB and CGROUPS have no spaces

load ../helpers
load lean
COMMON_OPTIONS+=(--method tracepoint) # which an emulated kernel attaches faster
load containers
load ../recipes

export SLURM_CONF=$LAB/slurm.conf
[[ $(uname -r) == 6.1.* ]] && VERSION=v1 || VERSION=v2

start_slurm() {
	if [[ $VERSION == v1 ]]; then
		mount_v1 freezer cpuset memory devices cpuacct
	else
		mkdir -p $CGROUPS/system.slice/{slurmd.service,guest_slurmstepd.scope}
		echo +cpuset +cpu +memory | tee $CGROUPS/{,system.slice/}cgroup.subtree_control
		echo 0 >$CGROUPS/system.slice/slurmd.service/cgroup.procs
	fi
	mkdir -p $LAB/{state,spool} /run/munge
	printf '%s\n' CgroupPlugin=cgroup/$VERSION IgnoreSystemd=yes >$LAB/cgroup.conf
	cat >"$SLURM_CONF" <<-END
		ClusterName=lab
		SlurmctldHost=guest(127.0.0.1)
		CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
		SlurmUser=root
		StateSaveLocation=$LAB/state
		SlurmdSpoolDir=$LAB/spool
		SlurmdLogFile=$PWD/slurmstepd.log
		ProctrackType=proctrack/cgroup
		SelectType=select/cons_tres
		SelectTypeParameters=CR_CPU
		SchedulerParameters=batch_sched_delay=0,sched_interval=1
		SlurmdParameters=config_overrides
		MessageTimeout=60
		ReturnToService=2
		FirstJobId=123
		NodeName=guest NodeAddr=127.0.0.1 CPUs=8
		PartitionName=all Nodes=guest Default=yes
	END
	head -c 128 /dev/urandom >$LAB/munge.key
	chmod 600 $LAB/munge.key
	serve /run/munge/munge.socket.2 munged --foreground --force \
		--key-file $LAB/munge.key --seed-file $LAB/munge.seed
	ln -sf slurmstepd-wlm /usr/sbin/slurmstepd
	# The resolver gives Slurm no IPv4 address while 127.0.0.1 is the only one.
	ip address add 127.0.0.2/8 dev lo
	daemon slurmctld-wlm -D
	daemon slurmd-wlm -D -N guest
}

setup_file() {
	setup
	install_packages
	start_slurm
}

teardown() {
	[[ ${BATS_TEST_COMPLETED-} ]] || tail -n 20 ./*.{log,err} || true
	((${#pid[@]} == 0)) || kill -KILL "${pid[@]}" 2>/dev/null || true
}

@test "of a step and an array's task that run one file, only the chosen one appears" {
	local node=("$STEPSCOPE" record -s host -d 100ms --only-with-job -o node.jsonl)
	"${node[@]}"
	[[ ! -e node.jsonl ]]

	spawn step srun -u -n 1 "$WORKLOADS/steps" 7 0
	await_ready step
	# A batch script has no streams of ours, so it opens those of a process that stands in for it.
	spawn task sleep infinity
	sbatch --array 4 -o /dev/null --wrap "exec $WORKLOADS/steps 11 0 \
		<$PWD/task.stdin >$PWD/task.out 2>$PWD/task.stderr"
	await_ready task

	"${node[@]}"
	check node - 'rows("cpu") | map(.job) | unique | equals(["123,124"])'

	local record=("$STEPSCOPE" record -o precious --job)
	refused 1 'job 99 is not on this node, which runs (123, 124_4|124_4, 123);' "${record[@]}" 99
	refused 1 'job 123 has no step 5' "${record[@]}" 123.5
	refused 1 "job 123 are outside stepscope's PID namespace" \
		unshare --pid --fork --mount-proc "${record[@]}" 123

	local chosen identity
	if [[ $VERSION == v1 ]]; then
		chosen=step identity='["123", 0, 0, 1]'
		trace_one --job 123.0 step task
	else
		chosen=task identity='["124", null, null, null]'
		trace_one --job 124_4 task step
	fi
	finish step
	open_gate task
	timeout "$PATIENCE" sh -c 'until [ $(wc -l <task.out) = 11 ]; do sleep 0.1; done'
	kill "${pid[task]}"
	reap task 143

	check $chosen.trace $chosen '(rows("process") | map(.comm) | equals(["steps"])),
		(rows("process") | map(select(.comm == "steps"))[0].pid) as $pid | of($pid)
		| steps_hold_their_work($truth), totals_agree($truth),
		(rows("process")[0] | [.job, .rank, .local_rank, .world_size] | equals('"$identity))"
}

job_is() {
	[[ $(squeue -h -t all -j "$JOB" -o %T) == "$1" ]]
}

@test "the srun recipe traces a running MPI job from within it, and ends with it" {
	prepare_recipes
	# Open MPI finds no interface where the loopback has two addresses.
	cat >job.sh <<-'END'
		#!/usr/bin/env -S unshare --net sh
		ip link set lo up
		exec mpirun.openmpi --allow-run-as-root --oversubscribe --bind-to none -n 2 \
			--mca plm isolated --mca ras ^slurm --mca pml ob1 --mca btl self,vader \
			--mca mpi_yield_when_idle 1 \
			sh -c 'exec "$0" work=200 </dev/null >rank.$OMPI_COMM_WORLD_RANK.out' "$1"
	END
	JOB=$(sbatch --parsable -n 2 -o job.log job.sh "$WORKLOADS/lockstep")
	export JOB
	eventually test -s rank.0.out

	if [[ $VERSION == v2 ]]; then
		local cgroup=$CGROUPS/system.slice/guest_slurmstepd.scope/job_$JOB
		echo +memory | tee $CGROUPS/{,system.slice/,system.slice/guest_slurmstepd.scope/}cgroup.subtree_control
		echo $(($(<$cgroup/memory.current) + (56 << 20))) >$cgroup/memory.max
		follow_recipe srun
		reap srun 1
		contains srun.err 'Slurm job that has [0-9]+ MiB left below its memory limit'
		contains srun.err "with --cgroup /.*/job_$JOB in place"
		echo max >$cgroup/memory.max
	fi

	export OPTIONS="--start-at +3s -s calls --method tracepoint --step advance -i 500ms"
	follow_recipe srun
	await_line srun 'stepscope: tracing'
	local tracer
	tracer=$(pgrep -o -x stepscope)
	contains /proc/$tracer/cgroup "/job_$JOB/step_[0-9]"
	same "$(</proc/$tracer/oom_score_adj)" 1000
	await_row run1/guest '.kind == "step" and .rank == 0 and .step == 2'
	await_row run1/guest '.kind == "step" and .rank == 1 and .step == 2'
	touch enough
	eventually job_is COMPLETED
	cat rank.*.out >job.out

	check run1/guest job '(rows("process") | map(select(.rank) | [.pid, .rank, .world_size, .job])
			| sort | equals($truth | map([.pid, .rank, 2, env.JOB]) | unique)),
		(rows("process") | map(.comm) | unique | equals(["lockstep", "mpirun.openmpi"])),
		(rows("collective") | map(select(.op == "allreduce").pid) | unique
			| equals($truth | map(.pid) | unique)),
		(last | [.kind, .reason] | equals(["end", "signal"]))'
}
