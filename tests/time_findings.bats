#!/usr/bin/env bats
# slow_step, data_starved, launch_bound and sync_stall, each on a loop with the fault and on its twin.
# shellcheck disable=SC2016,SC2154 # jq expands the filters; helpers.bash sets the variables

load helpers
load gpus
load lockstep

# reported WORKLOAD FILTER: as check, for the report. On a crowded machine any step may truly wait for
# a CPU, so `slow` leaves that cause out.
reported() {
	"$STEPSCOPE" report -f json trace.jsonl >report.jsonl
	jq -r '.findings[] | .summary, .evidence' report.jsonl
	check report "$1" '
		def found($rule): [.findings[] | select(.rule == $rule)];
		def slow: found("slow_step") | map(select(.details.cause != "waiting_for_cpu"));
		def habits: [found("data_starved", "launch_bound", "sync_stall")[].rule];
		.[0] | '"$2"
}

# trace_twins OPTION...: one recording of "mended" and then "faulty", whose PID it leaves in $faulty.
trace_twins() {
	await_line mended 'waiting: ready'
	await_line faulty 'waiting: ready'
	faulty=${pid[faulty]}
	attach trace -p "${pid[mended]},$faulty" --step advance "$@"
	play mended
	play faulty
	detach trace
	finish mended
	finish faulty
	check trace - '[rows("step")[].pid] | unique | length | equals(2)'
}

# trace_hiccups HOW OPTION...
trace_hiccups() {
	spawn mended "$WORKLOADS/hiccups" "$1" mended
	spawn faulty "$WORKLOADS/hiccups" "$1"
	trace_twins "${@:2}"
}

# hiccups HOW CAUSE OPTION...: the mended loop is silent, and the other's hiccups are found.
hiccups() {
	trace_hiccups "$1" "${@:3}"
	reported faulty '(habits | equals([])),
		(slow | map(.details | [.pid, .cause]) | equals([['"$faulty"', "'"$2"'"]])),
		(slow[0].details | . as $found
		| (.slow_steps | equals($truth | map(.step))), (.period | equals(8)),
		  (([.causes[].ns] | add) + .unexplained_ns | equals($found.excess_ns)),
		  (($truth[] | select(.step == $found.step).ns) as $ns
		   | .duration_ns | between($ns; $ns + 3e8)))'
}

# spawn_turns NAME DEVICE MODE
spawn_turns() {
	spawn "$1" env OCL_ICD_VENDORS=/etc/OpenCL/vendors/pocl.icd POCL_DEVICES="$2" \
		POCL_CACHE_DIR="$BUILD/workloads/pocl-cache" "$WORKLOADS/turns" "$3"
}

# turns DEVICE MODE MENDED_MODE RULE: only the first has a finding, and of that rule.
turns() {
	spawn_turns faulty "$1" "$2"
	spawn_turns mended "$1" "$3"
	trace_twins -s calls
	reported - '(habits | equals(["'"$4"'"])), (found("'"$4"'")[0].details.pid | equals('"$faulty"'))'
}

@test "slow_step: a checkpoint every eighth step, with its line and its range" {
	hiccups sleeping asleep -s +cpu --range checkpoint
	reported - 'slow[0].details | (.range | equals("checkpoint")), (.line.line | equals('"$(
		grep -n "the hiccup's line" "$TESTS/workloads/hiccups.c" | cut -d: -f1)"'))'
}

@test "slow_step: extra work" {
	hiccups computing computing
}

# Where a hypervisor must find the pages first, most of a fault's time is beyond the estimate.
@test "slow_step: page faults, whose time is an estimate" {
	trace_hiccups faulting
	reported faulty '(slow | length > 0), (slow[] | (.evidence | matches("It had 24,[56].. faults")),
		(.details | (.pid | equals('"$faulty"')), (.cause | IN("faults", "computing")),
		 (.slow_steps - ($truth | map(.step)) | equals([])),
		 ([.causes[] | select(.cause == "faults").estimated] | equals([true]))))'
}

@test "slow_step: an ioctl, and only the stepping thread's" {
	hiccups ioctl ioctl
	reported - 'slow[0].details.ioctl | matches("0xc0502100 on anon_inode")'
	check trace faulty '$truth[] as $own | rows("step")[]
		| select(.step == $own.step and .pid == '"$faulty"')
		| (.ioctl_ns | between(9e7; $own.ns)), .tid == .pid'
}

@test "slow_step: of four ranks, the one that the others waited for" {
	lockstep steps=30 work=5 late=2 every=6 delay=150
	attach trace -p "${pid[job]}" --step advance -s calls
	release
	end_lockstep
	reap trace
	reported - 'slow | map(.details | select(.cause == "asleep") | [.rank, .period, .waiting_ranks])
		| equals([[2, 6, 3]])'
	"$STEPSCOPE" report --rank 1 --threshold slow_step.time=10ms -f json trace.jsonl >one.jsonl
	check one - '.[0].findings[] | select(.details.cause == "collective").advice
		| matches("without the filters")'
}

@test "slow_step: a throttled GPU, by NVML's stand-in" {
	use_nvml_stand_in
	spawn_turns turns pthread throttled
	await_line turns 'waiting: ready'
	echo "${pid[turns]}" >pid.0
	attach trace -p "${pid[turns]}" --step advance -s calls,gpu -i 50ms
	await_row trace '.kind == "gpu_process"'
	play turns
	detach trace
	finish turns
	reported - 'slow[0] | (.details.step | equals(12)), (.evidence | matches("nvidia. ran at 330 MHz"))'
}

# PoCL's basic device runs a kernel at once, so it keeps up with the host on any machine.
@test "launch_bound: 400 tiny kernels a step, and not once they are fused" {
	turns basic tiny fused launch_bound
	reported - 'found("launch_bound")[0].details.launches | equals(400)'
}

@test "sync_stall: twelve blocking reads a step, and not one at its end" {
	turns pthread stalling queued sync_stall
	reported - 'found("sync_stall")[0].details | [.round_trips, .api]
		| equals([12, "clEnqueueReadBuffer"])'
	check trace - 'rows("step")[] | select(.pid != '"$faulty"').round_trips | equals(1)'
}

@test "data_starved: PyTorch's DataLoader without workers, and not with them" {
	spawn job /usr/bin/python3 "$TESTS/workloads/loading.py"
	await_line job 'waiting: ready'
	attach trace -p "${pid[job]}" -s calls
	play job
	detach trace
	reported - '(habits | equals(["data_starved"])),
		(found("data_starved")[0].details.data_loading_ns | between(3e7; 3e8))'
	open_gate job
	await_line job 'waiting: ready'
	trace job -s calls
	reported - 'habits | equals([])'
}
