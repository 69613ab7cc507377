#!/usr/bin/env bats
# NCCL's calls through the real library, and through a stand-in what needs a GPU or an Ascend.
# shellcheck disable=SC2016,SC2154 # jq expands the filters; helpers.bash sets the variables

load helpers
load collectives

# run_with LIBRARY ARGUMENT...: traces the workload. As root, a real driver might create devices.
run_with() {
	spawn job setpriv --reuid 65534 --regid 65534 --clear-groups --inh-caps +dac_read_search \
		--ambient-caps +dac_read_search env LD_PRELOAD="$1" \
		"$WORKLOADS/device_collectives" "${@:2}"
	await_line job 'waiting: ready'
	trace job -s calls --events
}

@test "the real NCCL: names, arguments, and a group that is older than the attach" {
	environment nccl
	local library=$ENVIRONMENT/lib/libnccl.so.2 offsets
	# Where its own debug information has commHash, rank and nRanks.
	mapfile -t offsets < <(readelf --debug-dump=info "$library" | awk '
		/DW_AT_name/ { name = $NF; found = found || name == "commHash" }
		found && /data_member_location/ && name ~ /^(commHash|rank|nRanks)$/ {
			print $NF
			if (name == "nRanks") exit
		}' | xargs printf '%d\n')
	run_with "$library" real "${offsets[@]}"
	check_collectives - '(calls_made | map([.api, .op, .datatype, .bytes, .peer, .sequence]) | equals([
			["ncclAllReduce", "allreduce", "bfloat16", 8589934594, null, 0],
			["ncclAllReduceConfig", "allreduce", "float32", 8, null, 1],
			["ncclReduceScatter", "reduce_scatter", "float16", 6, null, 2],
			["ncclReduce", "reduce", "float64", 32, 7, 3],
			["ncclAllGather", "allgather", "int64", 40, null, 4],
			["ncclAlltoAll", "alltoall", "float8_e4m3", 6, null, 5],
			["ncclSend", "send", "int32", 28, 6, null],
			["ncclRecv", "recv", "uint32", 32, 4, null],
			["ncclBcast", "broadcast", "int8", 9, 3, 6],
			["ncclBroadcast", "broadcast", "uint8", 10, 2, 7],
			["ncclGather", "gather", "uint64", 88, 1, 8],
			["ncclScatter", "scatter", "float8_e5m2", 12, 0, 9],
			["ncclAllReduce", "allreduce", "float32", 52, null, null]])),
		(calls_made[] | .stream == "0x5000" and .duration_ns > 0),
		(rows("group") | map([.runtime, .identity, .size, .own_rank])
			| equals([["nccl", "0xfedcba9876543210", 8, 5]])),
		(notes("NCCL") | equals([]))'
}

@test "an NCCL of unknown layout: groups come from their creation, and a nested send is no call" {
	run_with "$WORKLOADS/libdevice_stand_in.so" nccl
	check_collectives - '(calls_with_groups
			| (map([.op, .bytes, .sequence, .group.size, .group.own_rank, .group.name]) | equals([
				["allreduce", 4, 0, null, null, null], ["alltoall", 8, 0, 4, 2, null],
				["allreduce", null, 0, 4, 3, null], ["allreduce", 16, 0, 2, 1, "tp"]])),
			(map(.group.identity) | .[0] == null and .[1] == .[2] and .[3] and .[3] != .[1])),
		(notes("layout of this NCCL"), notes("data type") | length | equals(1))'
}

@test "HCCL: arguments, and groups from their creation and from the job's questions" {
	run_with "$WORKLOADS/libdevice_stand_in.so" hccl
	check_collectives - '(calls_with_groups | map([.op, .datatype, .bytes, .peer, .sequence]
				+ (.group | [.size, .own_rank, .identity])) | equals([
			["allreduce", "bfloat16", 2, null, 0, 16, null, null],
			["reduce", "float32", 8, 7, 0, 8, 6, "dp"],
			["allgather", "float16", 6, null, 1, 8, 6, "dp"],
			["send", "int16", 8, 5, null, 8, 6, "dp"],
			["alltoall", "int64", 40, null, 2, 8, 6, "dp"],
			["broadcast", "float64", 48, 1, 0, 2, 1, null]])),
		(notes("HCCL") | length | equals(1))'
}
