#!/usr/bin/env bats
# Steps, regions and drivers' ioctls, by both methods.
#
# guest: -k 6.1
# further guest: -k 6.12
# shellcheck disable=SC2016,SC2154 # jq expands the filters; helpers.bash sets the variables

load ../helpers
load ../verifier
load pmu
load lean

DRIVER_DELAY_US=5000

add_drivers() {
	modprobe -a vgem dummy rdma_rxe cuse
	ip link add d0 type dummy
	ip addr add 192.0.2.1/24 dev d0
	ip link set d0 up
	rdma link add rxe0 type rxe netdev d0
	start fake_driver $DRIVER_DELAY_US nvidiactl 195 255 nvidia-uvm 0 0 kfd 0 0 davinci0 0 0
}

setup_file() {
	setup
	echo 0 >/proc/sys/kernel/numa_balancing
	add_drivers
	start steps 30 1000 1
	start regions
	start ioctls /dev/dri/renderD128 0xc0406400 5 /dev/dri/renderD128 0x40086409 3 \
		/dev/dri/renderD128 0xc0106441 2 /dev/nvidiactl 0xc0104629 2 \
		/dev/nvidia-uvm 0x30000001 3 /dev/kfd 0x80084b01 4 /dev/davinci0 0x4d01 5 \
		pipe 0x541b 6 invalid 0x541b 7
	spawn verbs sh -c 'read -r go;
		exec strace -qq -e trace=ioctl -o verbs.calls ibv_devinfo -d rxe0'
	export STEPS=${pid[steps]} IOCTLS=${pid[ioctls]}

	spied attach_both -p "$STEPS,$IOCTLS,${pid[regions]},${pid[verbs]}" -i 100ms \
		--step begin_step --launch launch_kernel
	play steps
	play regions
	play ioctls
	finish verbs
	detach fentry tracepoint
	finish steps
}

@test "steps hold the workload's own counts, remote bytes and times" {
	check_both steps 'lossless, (of(env.STEPS) | steps_are_numbered(30),
		steps_hold_their_work($truth), totals_agree($truth), step_faults_agree($truth),
		step_durations_agree($truth),
		(step_rows | map(.remote_bytes) | equals($truth | map(.helper_bytes))))'
}

@test "mapping calls and regions stay right through splits, moves, fork and exec" {
	check_both regions 'mapping_calls_agree($truth), all_regions_agree($truth)'
}

@test "ioctls are counted, timed and named: vgem, and stand-ins for NVIDIA, KFD and Ascend" {
	DELAY_NS=${DRIVER_DELAY_US}000 check_both ioctls 'of(env.IOCTLS) | rows("ioctl")
		| (calls_by_command | equals($truth | calls_by_command)),
		  (map(select(.driver) | [.driver, .name]) | unique | equals([
			["ascend", null],
			["kfd", "AMDKFD_IOC_GET_VERSION"],
			["nvidia", "NV_ESC_RM_FREE"],
			["nvidia-uvm", "UVM_INITIALIZE"],
			["vgem", "DRM_IOCTL_GEM_CLOSE"],
			["vgem", "DRM_IOCTL_VERSION"],
			["vgem", "DRM_IOCTL_VGEM_FENCE_ATTACH"]])),
		  (($truth[] | select(.device == "/dev/kfd")) as $own
			| map(select(.driver == "kfd")) | sum(.total_ns)
			| between($own.calls * (env.DELAY_NS | tonumber); $own.elapsed_ns))'
}

@test "Soft-RoCE verbs are named, and as many as strace sees" {
	grep -c RDMA_VERBS_IOCTL verbs.calls >verbs.out
	check_both verbs 'rows("ioctl") | map(select(.device == "/dev/infiniband/uverbs0"))
		| (sum(.calls) | equals($truth[0])), (.[].name | type | equals("string")),
		  (map(.name) | join(" ") | matches("QUERY_DEVICE"), matches("QUERY_PORT"))'
}

@test "what a full ring drops is counted by fentry too" {
	start steps 300 0
	attach tiny -p "${pid[steps]}" --step begin_step --launch launch_kernel --ring-size 4K
	kill -STOP "${pid[tiny]}"
	play steps
	kill -CONT "${pid[tiny]}"
	detach tiny
	finish steps
	check tiny steps '(source("memory", "ioctl").method | equals("fentry")),
		nothing_unaccounted($truth)'
}

# Under emulation the unwinder may be too late for all but a sleep that goes on.
@test "threads are sampled on a CPU that comes online, and a long sleep has its stack" {
	echo 0 >/sys/devices/system/cpu/cpu1/online
	start profiled steps 3 60
	attach trace -p "${pid[profiled]}" -s calls,cpu,stacks --step begin_step -i 100ms
	echo 1 >/sys/devices/system/cpu/cpu1/online
	taskset -cp 1 "${pid[profiled]}"
	rows=$(wc -l <trace.jsonl)
	await_row trace "input_line_number > $rows + 6 and .site and .tid == $(jq .idler profiled.out)"
	play profiled
	detach trace
	finish profiled
	check trace profiled 'lossless, idler_fills_the_steps($truth),
		(idler($truth) | under("idle") | length > 0),
		(rows("cpu_sample") | map(.step // empty) | unique | equals([0, 1, 2])),
		(rows("blocked") | any(.uninterruptible and .tid == $truth[1].tid and .step == 1))'
}

@test "a job is counted exactly while its CPU goes offline and comes back, and the clock is set" {
	local began=$EPOCHSECONDS name
	mkdir parts
	start steps 40 20000
	taskset -acp 1 "${pid[steps]}"
	spawn daemon "$STEPSCOPE" daemon --socket control -s host -i 500ms -o parts --rotate-size 1K
	attach trace -p "${pid[steps]}" -s memory,ioctl,host,-stacks -i 500ms
	await_line daemon 'stepscope: tracing'
	open_gate steps
	date -s '-1 hour'
	echo 0 >/sys/devices/system/cpu/cpu1/online
	for name in trace daemon; do await_line $name 'stepscope: the clock was set'; done
	echo 1 >/sys/devices/system/cpu/cpu1/online
	taskset -acp 1 "${pid[steps]}"
	date -s '+1 hour'
	for name in trace daemon; do await_line $name 'stepscope: the clock was set'; done
	await_line steps 'waiting: done'
	detach trace daemon
	finish steps
	cat parts/* >daemon.jsonl
	"$STEPSCOPE" report trace.jsonl parts >/dev/null
	check trace steps 'lossless, (rows("ioctl") | sum(.calls) | equals($truth | sum(.ioctls))),
		(rows("mapping") | sum(.calls) | equals($truth | sum(.mappings))),
		(rows("first_touch") | sum(.bytes) | equals($truth | sum(.first_touch_bytes)))'
	check daemon - 'rows("header") | (length > 1), (map(.part) | equals([range(1; length + 1)]))'
	for name in trace daemon; do
		BEGAN=$began ENDED=$EPOCHSECONDS check $name - '
			(map(.timestamp[:19] + "Z") | min, max | fromdate
				| between(env.BEGAN | tonumber; (env.ENDED | tonumber) + 5)),
			(rows("note") | map(.message | capture("add (?<s>[-+0-9.]+) s").s | ltrimstr("+") | tonumber)
				| (.[0] | between(-3605; -3595)), (.[1] | between(-5; 5)))'
	done
}

@test "port counters agree with Soft-RoCE's own, for a user without privileges" {
	packets() { rdma -j statistic show link rxe0/1 | jq -c '.[0] | [.sent_pkts, .rcvd_pkts]'; }
	packets >ports.out
	spawn trace setpriv --reuid 65534 --regid 65534 --clear-groups /proc/self/fd/9 \
		record -s rdma -i 200ms -o - 9<"$STEPSCOPE"
	await_line trace 'stepscope: tracing'
	spawn server ibv_rc_pingpong -d rxe0 -g 1 -n 50 -s 4096 -m 1024
	deadline=$((SECONDS + PATIENCE))
	until [[ $(ss -Htl 'sport = 18515') ]] || ((SECONDS > deadline)); do sleep 0.1; done
	ibv_rc_pingpong -d rxe0 -g 1 -n 50 -s 4096 -m 1024 127.0.0.1
	reap server
	detach trace
	packets >>ports.out
	cp trace.out trace.jsonl
	# Each side sends 50 messages of 4 packets, and acknowledges the other's.
	check trace ports 'rows("port") | ([sum(.xmit_packets), sum(.rcv_packets)]
			| equals($truth | transpose | map(.[1] - .[0]))),
		(sum(.xmit_packets) | between(400; infinite)),
		(map([.device, .port, .link_layer, .state, .xmit_bytes, .utilization]) | unique
			| equals([["rxe0", 1, "Ethernet", "active", null, null]]))'
}

# This adds to what setup_file has loaded; touch_sites.bats has the memory source with stacks. The
# heap source has hooks of its own only without the calls source.
@test "every program loads, and is within the verifier's budget" {
	# shellcheck disable=SC2034 # helpers.bash uses it
	COMMON_OPTIONS=()
	cgroup=/sys/fs/cgroup/verified
	options=(--cgroup "$cgroup" --events)
	echo 1 >/proc/sys/kernel/numa_balancing
	mkdir $cgroup
	start mpi_unknown.OTHER
	echo "${pid[mpi_unknown.OTHER]}" >$cgroup/cgroup.procs
	VERIFIER_ALSO=fentry_own_affinity spy_on_silence "${options[@]}" --method fentry \
		-s calls,python,cpu,access,ioctl,numa,stacks --step py:step --sample-rate 1
	finish mpi_unknown.OTHER
	spied attach heap "${options[@]}" --method tracepoint -s heap,access,ioctl,numa,stacks
	detach heap
	describe_pmu cpu 0-1
	spied attach heap "${options[@]}" --method fentry -s heap,access,stacks --access pmu
	detach heap
	hide_pmus
	check_budget verifier
	check_guest_loaded verifier
}
