#!/usr/bin/env bats
# --container with crun and runc under cgroup v1, alone and beside v2 (hybrid).
#
# guest: -k 6.1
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
	# crun accepts a hybrid only where v2 has no controller left.
	local controllers
	mapfile -t controllers < <(awk 'NR > 1 && $4 { print $1 }' /proc/cgroups)
	mount_v1 "${controllers[@]}"
}

@test "v1: of two containers that run one file, only the chosen one appears" {
	compare_runtimes v1 runc crun
}

@test "v1: a process is traced from when it joins a new child cgroup, until it leaves" {
	move_in_and_out $CGROUPS/freezer
}

@test "v1: a container that the PID namespace hides is refused" {
	run_container crun hidden /lab/hidden ioctls
	await_ready hidden
	refused 1 "hidden .* outside stepscope's PID namespace" unshare --pid --fork --mount-proc \
		--cgroup "$STEPSCOPE" record -o precious --container hidden
	play hidden
	finish hidden
}

@test "hybrid: of two containers that run one file, only the chosen one appears" {
	mkdir $CGROUPS/unified
	mount -t cgroup2 cgroup2 $CGROUPS/unified
	compare_runtimes hybrid crun runc
}
