#!/usr/bin/env bats
# The gpu source on Ascend, against a stand-in for libdcmi.so, and on a made-up AMD card.
# shellcheck disable=SC2016 # jq expands the filters

load helpers

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	export LD_LIBRARY_PATH=$WORKLOADS/dcmi DCMI_PID=$$
	echo $DCMI_PID >user_pid
}

@test "NPUs with HBM and with DDR have their figures, and one that is lost comes back" {
	attach trace -s gpu -i 100ms
	await_row trace '.device == "davinci6" and .utilization'
	touch gone
	await_row trace '.state == "lost"'
	rm gone
	rows=$(wc -l <trace.jsonl)
	await_row trace "input_line_number > $rows and .device == \"davinci6\" and .utilization"
	await_row trace .ecc_corrected
	detach trace
	check trace - 'rows("gpu") | map(select(.vendor == "ascend"))
		| (map(select(.state == "lost").device) | unique | equals(["davinci6"])),
		  (map(select(.device == "davinci4" and .ecc_corrected)) | first
			| ([.gpu, .name, .pci_address, .temperature_c, .power_w, .utilization]
				| equals([0, "Ascend 910B3", "0000:c3:00.0", 47, 93.5, 0.62])),
			  ([.memory_total_bytes, .memory_used_ratio, .memory_utilization]
				| equals([64 * pow(2; 30), 0.25, 0.3])),
			  (.sampled | equals("utilization,memory_utilization")),
			  ([.sm_clock_hz, .memory_clock_hz, .ecc_corrected > 0, .ecc_uncorrected]
				| equals([1.8e9, 1.6e9, true, 0]))),
		  (map(select(.device == "davinci5" and .utilization)) | first
			| [.temperature_c, .power_w, .memory_used_bytes, .ecc_corrected]
			| equals([null, null, pow(2; 30), null]))'
	# The host's PID namespace always has this inode.
	if [[ $(readlink /proc/self/ns/pid) == 'pid:[4026531836]' ]]; then
		check trace - 'rows("gpu_process") | map(select(.device | startswith("davinci"))
			| [.device, .pid, .memory_used_bytes]) | unique
			| equals([["davinci4", (env.DCMI_PID | tonumber), 5 * pow(2; 30)]])'
	else
		contains trace.jsonl 'PID namespace'
	fi
}

@test "DCMI's refusal comes with its remedy" {
	echo -8002 >init_status
	mkdir dev
	touch dev/null dev/davinci_manager
	spawn trace unshare -m sh -c 'mount --bind /dev/null dev/null && mount --rbind dev /dev &&
		exec "$@"' - "$STEPSCOPE" record -s gpu -d 100ms
	reap trace 1
	contains trace.err 'dcmi_init failed with -8002; run as root'
}

@test "without a device, the library that is installed is the one that explains" {
	if [[ -e /dev/nvidiactl || -e /dev/dri ]] || ldconfig -p | grep -q libnvidia-ml; then
		skip 'this host has the driver of another GPU'
	fi
	echo -8013 >init_status
	spawn trace "$STEPSCOPE" record -s gpu -d 100ms
	reap trace 1
	contains trace.err 'ascend: dcmi_init failed with -8013; run on the host'
}

@test "an AMD card is found in sysfs" {
	unset LD_LIBRARY_PATH
	card=class/drm/card2/device
	mkdir -p $card
	printf 'DRIVER=amdgpu\nPCI_SLOT_NAME=0000:03:00.0\n' >$card/uevent
	echo 87 >$card/gpu_busy_percent
	unshare -mpf --mount-proc sh -c 'mount --bind class /sys/class && exec "$@"' - \
		"$STEPSCOPE" record -s gpu -d 200ms -o trace.jsonl
	check trace - 'rows("gpu") | map(select(.vendor == "amd") | [.device, .gpu, .utilization, .sampled])
		| unique | equals([["card2", 0, 0.87, "utilization"]])'
	check_schema trace.jsonl
}
