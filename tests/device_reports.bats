#!/usr/bin/env bats
# Device times in every report, on recordings whose figures are known by construction.
# shellcheck disable=SC2016 # jq expands the filters

load helpers
load made_up

# job FILE [NAME=NUMBER...]: 20 steps of 100 ms in each of `ranks` of 4 ranks, whose hosts all do
# the same. A device computes for 40 ms, and rank 2's for `slow` ms more. An allreduce of 100 MB
# then takes 10 ms from the last arrival, and 4 ms more of compute overlap it.
job() {
	local file=$1 settings=() setting
	for setting in ranks=4 slow=0 transfer=10 launches=10 trips=1 wait=60 "${@:2}"; do
		settings=(--argjson "${setting%=*}" "${setting#*=}" "${settings[@]}")
	done
	{
		header "$file"
		jq -nc "${settings[@]}" 'def ms: . * 1000000;
			range($ranks) as $rank | (if $rank == 2 then $slow else 0 end) as $own
			| ($transfer + $slow - $own) as $kernel
			| {op: "allreduce", group: 1, datatype: "float32", size_class_bytes: 67108864,
				interval_ns: 1000000000} as $call
			| {timestamp: "2026-01-02T03:04:07Z", host: "n1", pid: (100 + $rank), key: ($rank + 1)} + (
				{kind: "process", comm: "train", origin: "attach", rank: $rank, world_size: 4},
				{kind: "group", group: 1, runtime: "nccl", identity: "world", size: 4, own_rank: $rank},
				(range(20) as $step | ($step * 100 | ms) as $start
					| {kind: "step", step: $step, steps: 1, boundary: "advance", partial: false,
						start_ns: $start, duration_ns: (100 | ms), launches: $launches,
						round_trips: $trips, device_wait_ns: ($wait | ms), other_ns: (100 - $wait | ms),
						device_busy_ns: (42 + $own + $kernel | ms),
						device_idle_ns: (58 - $own - $kernel | ms),
						device_compute_ns: (44 + $own | ms), device_communication_ns: ($kernel | ms),
						device_overlap_ns: (4 | ms), devices: 1},
					  $call + {kind: "collective", step: $step, calls: 1, returns: 1, bytes: 100000000,
						first_sequence: $step, sequence: $step, sequence_origin: "runtime",
						start_ns: ($start + 1000), host_total_ns: 9000, host_max_ns: 9000},
					  $call + {kind: "collective", step: $step, calls: 0, device_calls: 1,
						device_bytes: 100000000, device_total_ns: ($kernel | ms),
						device_max_ns: ($kernel | ms), device_first_sequence: $step,
						device_last_sequence: $step}),
				{interval_ns: 2000000000} + (
					{kind: "launch", name: "gemm", api: "cuLaunchKernel", calls: (20 * $launches)},
					{kind: "range", name: "forward", calls: 20, returns: 20, unfinished: 0,
						untimed: 0, busy_ns: (20 | ms)},
					{kind: "range", name: "forward", calls: 0, returns: 0, unfinished: 0, untimed: 0,
						device_calls: 20, device_busy_ns: (300 | ms), device_idle_ns: (100 | ms),
						device_compute_ns: (300 | ms)},
					{kind: "device_work", gpu: 0} + (
						{category: "kernel", name: "gemm<\u001b>", calls: 200,
							device_total_ns: (600 | ms), device_max_ns: (5 + $rank | ms)},
						{category: "collective", name: "ncclDevKernel", calls: 20,
							device_total_ns: (200 | ms), device_max_ns: (10 | ms)},
						{category: "copy", direction: "host_to_device", calls: 20, bytes: 1000000000,
							device_total_ns: (40 | ms), device_max_ns: (2 | ms)})))'
		end_row
	} >"$file.jsonl"
}

# shows FILE FILTER EXPECTED: in the JSON report.
shows() {
	reports -f json "$1.jsonl"
	same "$(jq -c "$2" out)" "$3"
}

BANDWIDTH='.bandwidth | [(.collectives[] | [.timing, .at_least, .calls, .algorithm_bytes_per_s / 1e9,
	.bus_bytes_per_s / 1e9]), .left_out[]]'

@test "the summary has kernels, copies, steps and ranges by device time" {
	job even
	reports even.jsonl
	contains out '^  gemm<\\x1b> +800 +2.40 s +75% +3.00 ms +8.00 ms$'
	contains out '^  host_to_device +80 +160 ms +3.73 GiB +25 GB/s$'
	contains out '^  device: +busy 52.0 ms \(52%\), idle 48.0 ms, compute 44.0 ms, communication$'
	contains out '^ +10.0 ms, of which 4.00 ms \(40%\) overlaps compute$'
	contains out '^    device: busy 1.20 s \(75%\), idle 400 ms$'
	contains out '^  allreduce \(device\) +4 +95.4 MiB +20 +10.0 ms +10 GB/s +15 GB/s$'
	same "$(grep -c -e --inject out)" 0
	shows even '[.device_kernels[0].device_total_ns, .device_copies[0].bytes_per_s,
		.steps[0].mean.device_overlap_ns, .ranges[0].device_busy_ns, .findings]' \
		'[2400000000,25000000000,4000000,1200000000,[]]'
	reports -f json --rank 1 even.jsonl
	same "$(jq -c '.device_kernels[0] | [.calls, .device_max_ns]' out)" '[200,6000000]'
}

@test "without device times, one line says how to get them, and enqueueing gives no bandwidth" {
	job even
	jq -c 'select(.kind != "device_work" and .device_calls == null)
		| with_entries(select(.key | test("^device(s|_[bico])") | not))' even.jsonl >host.jsonl
	reports host.jsonl
	same "$(grep -c -e --inject out) $(grep -c 'device:\|, device time' out)" '1 0'
	shows host "$BANDWIDTH" '[{"cause":"enqueued","calls":80}]'
}

@test "bandwidth is that of the shortest kernel, and a lower bound without the last rank" {
	job slow slow=30
	shows slow "$BANDWIDTH" '[["device",false,20,10,15]]'
	job part slow=30 ranks=2
	shows part "$BANDWIDTH" '[["device_least",true,20,2.5,3.75]]'
	reports part.jsonl
	contains out '>2.5 GB/s +>3.75 GB/s$'
	jq -c 'select(.device_calls == null or .step == null or .step < 15)' slow.jsonl >cut.jsonl
	shows cut "$BANDWIDTH" '[["device",false,15,10,15],{"cause":"enqueued","calls":20}]'
}

@test "straggler finds a slow device whose host enqueues on time" {
	job slow slow=30
	shows slow '[.findings[] | [.rule, .details.rank, .details.basis, .details.mean_late_ns, .cost_ns]]' \
		'[["straggler",2,"device",30000000,600000000]]'
	contains out 'Device time of its kernels: 74.0 ms a step, against 44.0 ms'
}

@test "launch_bound and sync_stall go by the device's idle time" {
	local costs='[.findings[] | [.rule, .details.device_idle_ns, .cost_ns]]'
	# Of 48 ms of idle time, 8 are put down to the probes on 4,000 launches.
	job starved ranks=1 launches=4000 wait=0
	shows starved "$costs" '[["launch_bound",48000000,800000000]]'
	job queued ranks=1 launches=4000 wait=0 transfer=55
	shows queued "$costs" '[]'
	# The host works for 40 ms, but the device is idle for only 20 of them.
	job turns ranks=1 launches=0 trips=10 transfer=38
	shows turns "$costs" '[["sync_stall",20000000,360000000]]'
}

@test "diff compares device time and its bandwidth" {
	job before
	job after transfer=20
	"$STEPSCOPE" diff -f json before.jsonl after.jsonl >out
	same "$(jq -c '[.measures[] | select(.name | test("device|bandwidth"))
		| [.name, .before.value, .after.value, .verdict]]' out)" \
		'[["device_busy",52000000,62000000,"higher"],["device_idle",48000000,38000000,"lower"],["bandwidth",15000000000,7500000000,"lower"]]'
}

@test "the page splits a step's device time into parts that add up, and lists the kernels" {
	job even
	reports -f html even.jsonl
	contains out 'id="kernel-table"'
	contains out '<figure data-choice="Device">'
	contains out '<figure data-choice="Extra device time">'
	same "$(grep -o 'id="step-data"[^>]*>[^<]*' out | cut -d '>' -f 2- | jq -c '.steps[0].ranks[0][6] as $values
		| [.splits[2].parts[] | $values[.at] / 1e6]')" '[40,6,4,2,48]'
}

# drawn RECORDING: leaves the timeline's contents in drawn.jsonl.
drawn() {
	reports -f perfetto -o trace "$1"
	/usr/bin/python3 "$TESTS/read_timeline.py" trace >drawn.jsonl
}

@test "flows start at their own launch, also in a later part of a recording" {
	local of='"pid":7,"key":1,"tid":7' work
	work="$of"',"category":"kernel","runtime":"cupti","gpu":1,"stream":"0x7","duration_ns":500'
	{
		header flows | jq -c '.part = 2 | .offset_ns = 5000000000'
		row device_event "$work"',"name":"a","launch_ns":1500,"start_ns":10000'
		row event "$of"',"category":"launch","name":"timed","start_ns":1000,"duration_ns":900'
		row event "$of"',"category":"ioctl","name":"within","start_ns":1100,"duration_ns":100'
		row event "$of"',"category":"launch","name":"graph","start_ns":3000'
		row device_event "$work"',"name":"b","launch_ns":3100,"start_ns":11000'
		row device_event "$work"',"name":"c","launch_ns":3100,"start_ns":12000'
		row device_event "$work"',"name":"d","launch_ns":4000,"start_ns":13000'
	} >flows.jsonl
	drawn flows.jsonl
	same "$(jq -sc '. as $all | map(select(.category == "device_kernel") | .ends_flows[0] as $flow
		| [.name, ($all[] | select(.starts_flows // [] | index($flow)) | .name)])' drawn.jsonl)" \
		'[["a","enqueue timed"],["b","graph"],["c","graph"],["d","launch of d"]]'
	same "$(jq -c 'select(.name == "a") | [.path[-2:], .duration_ns]' drawn.jsonl)" \
		'[["device 1 (cupti)","stream 0x7"],500]'
	same "$(jq -c 'select(.name == "within") | .parents' drawn.jsonl)" '["enqueue timed"]'
}

@test "on PoCL, each command is on its queue's track, with a flow from its own launch" {
	export OCL_ICD_VENDORS=/etc/OpenCL/vendors/pocl.icd POCL_CACHE_DIR=$BUILD/pocl-cache
	record --inject --events --step advance -- "$WORKLOADS/opencl_steps" --profile
	drawn trace.jsonl
	check drawn trace '. as $all | ($truth | rows("command")) as $commands
		| rows("slice") | map(select(.category | startswith("device_")))
		| (map({name, duration_ns}) | sort | equals($commands | map({name, duration_ns}) | sort)),
		  (map(.path[-2]) | unique | equals(["device 0 (opencl)"])),
		  (map(.path[-1]) | unique | length | equals(2)),
		  (map(select(.category == "device_kernel")) | (length | equals(15)), (.[] | . as $kernel
			| $all | map(select(.starts_flows // [] | index($kernel.ends_flows[0])))
			| map([.category, .name == $kernel.name,
				(.starts_flows | length), .start_us <= $kernel.start_us])
			| equals([["launch", true, 1, true]])))'
	reports -f json trace.jsonl
	check trace trace '($truth | rows("command") | map(select(.name == "lengthy")) | sum(.duration_ns))
		| equals('"$(jq '.device_kernels[] | select(.name == "lengthy").device_total_ns' out)"')'
}

@test "one recorded rank's kernels of 4 ms give a lower bound, call by call with --events" {
	record --inject --events --step train -s calls,device -- "$WORKLOADS/device_steps" 5
	shows trace '.bandwidth.collectives | map([.timing, .calls, .mean_ns, .bus_bytes_per_s])' \
		"[[\"device_least\",5,4000000,$((4 * MIB * 250 * 3 / 2))]]"
}
