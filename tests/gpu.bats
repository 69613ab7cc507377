#!/usr/bin/env bats
# The gpu source against NVIDIA's header and stub, and against stand-ins with known answers.
# shellcheck disable=SC2016,SC2154 # jq expands the filters; helpers.bash sets the variables

load helpers
load gpus

FILTERS='def gpu($index): rows("gpu") | map(select(.gpu == $index));
	def notes($regex): rows("note") | map(select(.message | test($regex))) | length;
	def mib_a_second(field): field / .interval_ns * 1e9 / 1048576;
	def pipes: [.tensor_active, .fp64_active, .fp32_active, .fp16_active];'

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	use_nvml_stand_in
}

check_gpus() {
	check trace - "$FILTERS $1"
}

# tell FILE NUMBER: so that the stand-in never reads half of it.
tell() {
	echo "$2" >told
	mv told "$1"
}

# A process that maps the driver's library, as one on a GPU does.
start_user() {
	spawn user env LD_PRELOAD=libnvidia-ml.so.1 sh -c 'echo ready >&2; read -r _'
	await_line user ready
}

# await_fresh CONDITION: waits for such a row from after this call.
await_fresh() {
	await_row trace ".timestamp > \"$(date -u +%FT%T.%NZ)\" and $1"
}

reader_pid() {
	pgrep -P "${pid[trace]}" -f 'read-gpus nvidia'
}

@test "the declarations of NVML agree with NVIDIA's nvml.h" {
	compile_with_nvml -fsyntax-only "$TESTS/workloads/gpus/nvml_abi.c"
}

@test "NVIDIA's stub has every function, and its missing driver gets a remedy" {
	environment nvml
	ln -s "$ENVIRONMENT/lib/stubs/libnvidia-ml.so" libnvidia-ml.so.1
	grep -oP 'X\(\w+, \Knvml\w+(?=, \()' "$TESTS/../user/source/gpu/nvml_abi.h" | sort >used
	contains used nvmlInit_v2
	same "$(nm -D --defined-only -j libnvidia-ml.so.1 | sort | comm -13 - used)" ''
	LD_LIBRARY_PATH=$PWD run "$STEPSCOPE" record -s gpu -d 10ms
	same "$status" 1
	[[ $output == *"the driver is not loaded; load it with 'modprobe nvidia' (NVML error 9)"* ]]
}

@test "one short run gives the known values, true rates, processes and a summary" {
	start_user
	tell pid.0 "${pid[user]}"
	record -s gpu -d 1s
	check_schema trace.jsonl
	check_gpus '(rows("gpu") | map([.device, .pci_address, .temperature_c, .throttle_reasons])
			| equals([["nvidia2", "0001:3a:00.0", 61, "sw_power_cap,hw_thermal"],
				["nvidia3", "0001:3b:00.0", 62, ""]])),
		(rows("gpu")[] | ([.power_w, .utilization, .memory_utilization, .memory_used_ratio,
				.sm_clock_hz, .memory_clock_hz, .ecc_corrected, .ecc_uncorrected, .xid_errors]
			| equals([312.5, 0.75, 0.25, 0.25, 1980e6, 2619e6, 0, 0, 0])),
			([.memory_total_bytes, .memory_free_bytes, .memory_used_bytes,
				.memory_reserved_bytes] | map(. / 1048576) | equals([81920, 60000, 20000, 1920])),
			(mib_a_second(.nvlink_xmit_bytes) | between(500; 1900)),
			(.nvlink_rcv_bytes / .nvlink_xmit_bytes | between(1.5; 2.5))),
		(gpu(0)[] | (pipes | equals([0.5, 0.0625, 0.125, 0.25])),
			([mib_a_second(.pcie_xmit_bytes, .pcie_rcv_bytes) | round] | equals([100, 200])),
			(.sampled | equals("utilization,memory_utilization"))),
		(gpu(1)[] | (pipes | equals([null, null, null, null])),
			([mib_a_second(.pcie_xmit_bytes, .pcie_rcv_bytes) | round] | equals([3, 4])),
			(.sampled | matches("pcie_xmit_bytes,pcie_rcv_bytes"))),
		(rows("gpu_process") | map([.device, .pid, .comm, .memory_used_bytes / 1048576, .utilization])
			| equals([["nvidia2", '"${pid[user]}"', "sh", 19000, 0.5]]))'
	contains trace.err 'nvidia2 NVIDIA H100.* 75% +50% +20G of 80G +312 W +61 C'
	contains trace.err 'nvidia2: throttled in 100% of the readings'
	contains trace.err "sh ${pid[user]} on nvidia2, 18.6 GiB, 50% busy"
	same "$("$STEPSCOPE" report --format json trace.jsonl | jq -c '.gpus | map(.tensor_active)')" '[0.5,null]'
}

@test "--gpu-fields takes numbers, ranges and names, and nothing else is asked for" {
	touch calls.log
	record -s gpu -d 50ms --gpu-fields 150,252-254,power_w
	check_gpus 'gpu(0)[] | keys - ["kind", "timestamp", "host", "device", "vendor", "gpu", "uuid",
			"pci_address", "name", "interval_ns", "job", "container"]
		| equals(["memory_reserved_bytes", "memory_used_bytes", "memory_used_ratio", "power_w",
			"temperature_c"])'
	same "$(grep -cE 'Gpm|Ecc|Clock|Pcie' calls.log)" 0
	for list in 149 254-250 150- '150,' watts; do
		refused 2 'names no field' "$STEPSCOPE" record -s gpu --gpu-fields "$list"
	done
	refused 2 'needs the gpu source' "$STEPSCOPE" record -s host --gpu-fields 150
}

@test "a GPU has its job even where its processes are not among --gpu-fields" {
	start_user
	tell pid.0 "${pid[user]}"
	echo 0::/system.slice/slurmstepd.scope/job_7/step_0/user/task_0 >cgroup
	unshare -m sh -c 'mount --bind cgroup "/proc/$0/task/$0/cgroup" && exec "$@"' "${pid[user]}" \
		"$STEPSCOPE" record -s gpu -d 50ms --gpu-fields 150 --only-with-job -o trace.jsonl
	check_gpus '(gpu(0) | map(.job) | unique | equals(["7"])), (rows("gpu_process") | equals([]))'
}

@test "what is unsupported is absent and asked for once; a split GPU says so" {
	start_user
	touch calls.log unsupported.0 mig.1
	tell pid.1 "${pid[user]}"
	attach trace -s gpu -i 20ms
	await_fresh '.gpu == 0'
	await_fresh '.gpu == 0'
	detach trace
	check_gpus '(gpu(0)[] | [.temperature_c, .power_w, .utilization, .memory_used_ratio,
			.xid_errors, .nvlink_rcv_bytes, .state] | equals([61, null, null, null, null, null, null])),
		(gpu(1)[] | [.mig_instances, .utilization, .power_w] | equals([2, null, 312.5])),
		(rows("gpu_process") | map([.pid, .utilization]) | unique | equals([['"${pid[user]}"', null]])),
		(notes("MIG") | equals(1))'
	same "$(grep ' 0$' calls.log | sort | uniq -d | grep -vE 'Ecc|ClockInfo|Running')" 'nvmlDeviceGetTemperature 0'
	# These are two questions each.
	same "$(grep -cE '(Ecc|ClockInfo|Running).* 0$' calls.log)" 6
}

@test "errors are counted once, a reset is no spike, and a lost GPU comes back" {
	attach trace -s gpu -i 20ms
	tell ecc.0 3
	await_row trace '.ecc_uncorrected == 3'
	tell ecc.0 0
	tell xid.0 48
	await_row trace '.xid == 48'
	tell xid.0 79
	await_row trace '.state == "lost"'
	await_fresh '.state == "lost"'
	rm lost.0
	await_fresh '.gpu == 0 and .power_w'
	detach trace
	check_gpus '(gpu(0) | [sum(.ecc_uncorrected), sum(.xid_errors)] | equals([3, 2])),
		(gpu(0) | map(select(.state)) | (.[0].xid | equals(79)),
			(map([.device, .power_w]) | unique | equals([["nvidia2", null]]))),
		(gpu(1) | map(.state) | unique | equals([null])),
		(notes("nvidia2 is lost: it has fallen off the bus") | equals(1))'
	contains trace.err 'nvidia2: lost for .*2 XID errors, last 79'
}

@test "a hung GPU stalls neither the other nor the exit, and is picked up again" {
	attach trace -s gpu -i 50ms
	touch hang.0
	await_row trace '.state == "hung"'
	await_fresh '.gpu == 1 and .power_w'
	rm hang.0
	await_fresh '.gpu == 0 and .power_w'
	touch hang.0
	local reader
	reader=$(reader_pid)
	detach trace
	[[ ! -e /proc/$reader ]]
	check_gpus '(gpu(0)[-1].state | equals("hung")), (notes("nvidia2 is hung") | equals(1)),
		(gpu(1) | map(.state) | unique | equals([null]))'
}

@test "a reader that crashes is started again, and none outlives a killed stepscope" {
	attach trace -s gpu -i 20ms
	touch crash.1
	await_row trace '.state == "lost"'
	rm crash.1
	await_fresh '.gpu == 1 and .power_w'
	touch calls.log hang.0
	local reader
	reader=$(reader_pid)
	kill -KILL "${pid[trace]}"
	reap trace 137
	timeout "$PATIENCE" sh -c "while grep -qs 'State:.[^Z]' /proc/$reader/status; do sleep 0.02; done"
	same "$(grep -c 'crashed or was killed' trace.jsonl)" 1
}

@test "by default DCGM is only read, and blank and stale values are absent" {
	use_dcgm_stand_in
	touch calls.log
	record -s gpu -d 50ms
	check_gpus 'notes("no DCGM host engine") | equals(1)'
	touch engine.0
	record -s gpu -d 50ms
	check_gpus '(notes("give --gpu-fields all") | equals(1)), (gpu(1)[].tensor_active | equals(null))'
	touch watched.0
	attach trace -s gpu -i 50ms
	await_row trace '.gpu == 1 and .tensor_active'
	touch stuck.0
	await_fresh '.gpu == 1 and .power_w and (.tensor_active | not)'
	detach trace
	check_gpus 'gpu(1) | map(select(.tensor_active))[0] | (pipes | equals([0.375, null, 0.0625, null])),
		(.sampled | matches("tensor_active,fp32_active"))'
	same "$(grep -cE 'dcgm(Watch|StartEmbedded|FieldGroup)' calls.log)" 0
}

@test "named pipes are watched in the host engine, or in one of its own where none runs" {
	use_dcgm_stand_in
	local expected
	for expected in 'dcgmStartEmbedded 1 dcgmFieldGroupCreate 1004 dcgmWatchFields 2' \
		'dcgmFieldGroupCreate 1004 dcgmWatchFields 1'; do
		: >calls.log
		attach trace -s gpu -i 50ms --gpu-fields 1004
		await_row trace '.tensor_active == 0.375'
		detach trace
		same "$(grep -E 'dcgm(Watch|StartEmbedded|FieldGroup)' calls.log | xargs)" "$expected"
		touch engine.0
	done
}

@test "on a host with no GPU the default starts no reader" {
	[[ ! -e /dev/nvidiactl && ! -e /proc/driver/nvidia ]] || skip 'this host has an NVIDIA driver'
	touch calls.log
	record -s +host -- true
	same "$(<calls.log)" ''
}
