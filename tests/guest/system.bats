#!/usr/bin/env bats
# What needs a machine of its own: -a, a load under it, --cgroup, no BTF, and the remote_memory finding.
#
# guest: -k 6.12
# shellcheck disable=SC2016,SC2154 # jq expands the filters; helpers.bash sets the variables

load ../helpers
load lean

CGROUPS=/sys/fs/cgroup
# tools/soak plays the full sizes.
declare -gA CROWDS=([threads]=50 [mappings]=500 [processes]=25)

# start_in CGROUP NAME WORKLOAD ARGUMENT...
start_in() {
	mkdir -p "$CGROUPS/$1"
	spawn "$2" sh -c 'echo 0 >"$0/cgroup.procs" && exec "$@"' "$CGROUPS/$1" \
		"$WORKLOADS/$3" "${@:4}"
	await_line "$2" 'waiting: ready'
}

setup_file() {
	setup
	echo 0 >/proc/sys/kernel/numa_balancing
	start_in job top ioctls pipe 0x541b 100
	start_in job/step/task nested family 2
	start_in job2 outside ioctls pipe 0x541b 200
	start_in job2 joining ioctls pipe 0x541b 300
	for name in "${!CROWDS[@]}"; do start_in crowds "$name" crowd "$name" "${CROWDS[$name]}"; done
	spawn all "$STEPSCOPE" record -o all.jsonl -a --method fentry
	spawn other "$STEPSCOPE" record -o other.jsonl -a --method tracepoint -s memory,ioctl
	attach cgroup --cgroup $CGROUPS/job
	await_line all 'stepscope: tracing'
	await_line other 'stepscope: tracing'

	echo "${pid[joining]}" >$CGROUPS/job/cgroup.procs
	start_in job/later later ioctls pipe 0x541b 400
	for name in top nested outside joining later "${!CROWDS[@]}"; do play "$name"; done
	export TOP=${pid[top]} OUTSIDE=${pid[outside]} JOINING=${pid[joining]} LATER=${pid[later]} \
		TRACER=${pid[all]}
	detach cgroup all other
}

@test "--cgroup traces the subtree, with what joins it, and not its neighbour" {
	check cgroup nested '(ioctls_by_pid | equals(($truth | members)
			+ ([[env.TOP, 100], [env.JOINING, 300], [env.LATER, 400]]
			| map(.[0] |= tonumber)) | sort)),
		(of(env.OUTSIDE) | equals([])),
		(of(env.JOINING) | rows("process") | map(.origin) | equals(["moved"])),
		(of($truth[].pid) | rows("process")[].cgroup | matches("/job/step/task$")),
		lossless'
}

@test "-a traces every process except stepscope" {
	check all nested '(($truth | members)
		+ ([[env.TOP, 100], [env.OUTSIDE, 200], [env.JOINING, 300], [env.LATER, 400]]
			| map(.[0] |= tonumber)) - ioctls_by_pid | equals([])),
		(of(env.TRACER) | equals([])), (of(1) | rows("resident") | length > 0)'
}

@test "-a accounts for many threads, mappings and short processes, by both methods" {
	cat threads.out mappings.out processes.out >crowds.out
	for name in all other; do
		check $name crowds '[crowd_accounts($truth[])] | (length | equals(12)), all_are_met'
	done
}

@test "-a ends after -d, and leaves nothing behind" {
	"$STEPSCOPE" record -a -d 200ms -s ioctl -o timed.jsonl
	check timed - '.[-1].reason | equals("duration")'
	same "$(cat /sys/kernel/tracing/{set_event,dynamic_events})" ''
	same "$(ls -I '*.debug' /sys/fs/bpf)" ''
}

@test "remote_memory opens the summary of a job with remote pages, and not of its twin" {
	start_in twins remote fill 96 1 1
	start_in twins local fill 96 1 0
	spawn far "$STEPSCOPE" record -o far.jsonl -p "${pid[remote]}"
	attach near -p "${pid[local]}"
	await_line far 'stepscope: tracing'
	play remote
	play local
	detach far near
	for name in far near; do "$STEPSCOPE" report -f json $name.jsonl; done >reports.jsonl
	check reports - '(map([.findings[].rule]) | equals([["remote_memory"], []])),
		(.[0].findings[0] | .summary, .evidence, .advice | length > 0)'
	sed '0,/^stepscope: tracing/d' far.err | head -n 8 >opening
	contains opening 'remote_memory'
	[[ $(<near.err) != *remote_memory* ]]
}

@test "a path that is no cgroup, and a kernel without BTF, are refused in one line" {
	refused 1 $CGROUPS/absent "$STEPSCOPE" record -o precious --cgroup $CGROUPS/absent
	refused 1 cgroup "$STEPSCOPE" record -o precious --cgroup /proc
	refused 1 BTF unshare --mount sh -c 'mount -t tmpfs none /sys/kernel/btf && exec "$@"' sh \
		"$STEPSCOPE" record -o precious -a
}

@test "the host source records what is automounted, and automounts nothing" {
	modprobe autofs4
	mkdir -p auto/gone/deep
	mkfifo requests
	exec {requests}<>requests
	# The mount table names a path that now leads through autofs, as just after an expiry.
	mount -t tmpfs gone auto/gone/deep
	mount -t autofs -o "fd=$requests,minproto=5,maxproto=5,indirect" auto auto
	mkdir auto/live
	mount -t tmpfs live auto/live
	# autofs takes this process group for its daemon.
	setsid -w "$STEPSCOPE" record -s host -d 100ms -o trace.jsonl
	if read -r -t 0 -u "$requests"; then fail 'autofs was asked to mount'; fi
	umount auto/live auto auto/gone/deep
	check trace - 'any(.device == "live" and .size_bytes > 0), all(.device != "gone")'
}
