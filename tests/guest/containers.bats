#!/usr/bin/env bats
# --container with crun and runc under cgroup v2, and stepscope in namespaces of its own.
#
# guest: -k 6.12
# shellcheck disable=SC2016,SC2154 # jq expands the filters; helpers.bash sets the variables
# shellcheck disable=SC2086 # LAB and CGROUPS have no spaces

load ../helpers
load lean
COMMON_OPTIONS+=(--method tracepoint) # which an emulated kernel attaches faster
load containers

setup_file() {
	setup
	install_packages
	make_image steps ioctls
	echo 0 >/proc/sys/kernel/numa_balancing
}

@test "of two containers that run one file, only the chosen one appears" {
	compare_runtimes v2 runc crun
}

@test "a process is traced from when it joins a new child cgroup, until it leaves" {
	move_in_and_out $CGROUPS
}

@test "an ambiguous, stopped, unknown or hidden container is refused in one line" {
	run_container crun twin-1 /lab/twin-1 ioctls
	run_container crun twin-2 /lab/twin-2 ioctls
	await_ready twin-1 twin-2
	local record=("$STEPSCOPE" record -o precious --container)
	refused 1 "2 matches: container twin-. .*, container twin-. " "${record[@]}" twin
	refused 1 "no running container .*'absent'" "${record[@]}" absent
	refused 1 "twin-1 .* outside stepscope's PID namespace" \
		unshare --pid --fork --mount-proc --cgroup "${record[@]}" twin-1
	refused 1 "outside stepscope's PID namespace" unshare --pid --fork --mount-proc \
		"$STEPSCOPE" record -o precious --cgroup $CGROUPS/lab/twin-1
	refused 1 "another PID namespace" unshare --pid --fork "${record[@]}" twin-1

	mkdir $CGROUPS/alone
	refused 1 "the host's cgroups are not mounted" sh -c 'echo 0 >"$0/alone/cgroup.procs" &&
		exec unshare --cgroup --mount sh -c "umount $0 && mount -t cgroup2 none $0 &&
			exec \"\$@\"" sh "$@"' $CGROUPS "${record[@]}" twin-1

	play_all twin-1 twin-2
	finish_all twin-1 twin-2
	crun create --bundle $LAB/twin-1 stopped </dev/null >/dev/null 2>&1 3>&-
	crun start stopped
	timeout "$PATIENCE" sh -c 'while grep -q . "$0"; do sleep 0.1; done' \
		$CGROUPS/lab/twin-1/cgroup.procs
	refused 1 'container stopped .* is not running' "${record[@]}" stopped
}

@test "in its own PID, mount and cgroup namespaces, stepscope sees a container within its reach" {
	mkdir -p $CGROUPS/tools/tracer/inner
	spawn shell sh -c 'echo 0 >"$0/tools/tracer/cgroup.procs" &&
		exec unshare --pid --kill-child --mount-proc --cgroup "$1"' $CGROUPS "$WORKLOADS/ioctls"
	await_ready shell
	local init
	init=$(pgrep -P "${pid[shell]}")

	# The container's PID namespace nests in stepscope's; its cgroup lies outside stepscope's.
	printf '#!/bin/sh\nexec nsenter -t %d -p unshare --mount-proc crun "$@"\n' "$init" >nested
	chmod +x nested
	run_container ./nested near /lab/near steps 7 0
	run_container crun far /lab/far steps 11 0
	await_ready near far
	local seen
	seen=$(awk '$1 == "NSpid:" { print $3 }' "/proc/$(<$CGROUPS/lab/near/cgroup.procs)/status")
	spawn hidden sleep infinity
	echo "${pid[hidden]}" >$CGROUPS/lab/near/cgroup.procs
	spawn near.trace sh -c 'echo 0 >"$0/tools/tracer/inner/cgroup.procs" && exec "$@"' $CGROUPS \
		nsenter -t "$init" -p -m -C --wd="$PWD" \
		"$STEPSCOPE" record -o near.trace.jsonl "${PROBES[@]}" --container near
	await_line near.trace 'stepscope: tracing'
	contains near.trace.err 'some processes of container near .* will be missed'
	kill "${pid[hidden]}"
	reap hidden 143
	play_all near far
	kill -INT "$(pgrep -P "${pid[near.trace]}")"
	reap near.trace
	finish_all near far
	holds_only near "{container: \"near\", cgroup: \"/lab/near\", pid: $seen, ns_pid: 1}"
}
