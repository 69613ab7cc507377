#!/usr/bin/env bats
# Device times from CUPTI and MSPTI: the real headers and libraries without a device, and stand-ins.
# shellcheck disable=SC2016,SC2034,SC2154 # jq expands the filters; the helpers share the variables

load helpers
load inject

COMMON_OPTIONS=(-s 'calls,device' --events)
MSPTI=$WORKLOADS/mspti/libmspti.so:$WORKLOADS/mspti/libascendcl.so
export CUDA_VISIBLE_DEVICES=-1

# with_headers: sets `headers` to the compiler's flags, and `cuda` and `cupti` to the environments.
with_headers() {
	environment cuda
	cuda=$ENVIRONMENT
	environment cupti
	cupti=$ENVIRONMENT
	headers=(-isystem "$cupti/targets/x86_64-linux/include" -isystem "$cuda/targets/x86_64-linux/include")
}

# stood_in PART ARGUMENT...: records device_steps, whose stand-in plays PART.
stood_in() {
	STAND_IN=$1 record --inject --step train -- "$WORKLOADS/device_steps" "${@:2}"
}

# on_npu COMMAND...
on_npu() {
	record --inject -- sh -c 'unset CUDA_INJECTION64_PATH; LD_PRELOAD=$LD_PRELOAD:$0 exec "$@"' "$MSPTI" "$@"
}

# agrees WORKLOAD FILTER: $events and $planned are the work as recorded and as printed, in order.
agrees() {
	check trace "$1" '(rows("device_event") | sort_by(.start_ns)) as $events
		| ($truth | map(select(.category))) as $planned
		| def noted($text): rows("note") | map(select(.message | contains($text))) | length | equals(1);
		  def same_work($planned): ($events | map([.category, .bytes // 0, .duration_ns, .gpu, .stream])
			| equals($planned | map([.category, .bytes, .duration_ns, 1, "0x\(.stream)"])));
		  def same_times($planned): range($planned | length) as $i | $events[$i] as $event | $planned[$i]
			| ($event.start_ns - $events[0].start_ns - .start_ns + $planned[0].start_ns | fabs)
				<= 200000 + .doubt_ns + $planned[0].doubt_ns;
		  def same_launches($planned): range($planned | length) as $i | $events[$i] as $event | $planned[$i]
			| select(.category | IN("kernel", "collective")) | . as $work
			| ($event.tid | equals($work.tid)),
			  ($event.start_ns - $event.launch_ns
			   | between($work.start_ns - $work.returned_ns - 200000;
				$work.start_ns + $work.doubt_ns - $work.called_ns + 200000));
		'"$2"
}

@test "each offset and constant is that of CUPTI's headers" {
	with_headers
	g++ -fsyntax-only -I "$TESTS/../user" "${headers[@]}" "$TESTS/workloads/devices/cupti_layout.cpp"
}

@test "the real libcuda starts the library, which finds the real libcupti as pip lays it out" {
	with_headers
	mkdir -p site/nvidia/{cuda_cupti,nccl}/lib
	cp "$LIBRARY" "$WORKLOADS/cuda_starts" site
	cp "$WORKLOADS/mspti/libascendcl.so" site/nvidia/nccl/lib/libnccl.so.2
	# Through descriptors, since that user may not enter the folders above.
	ln -sf "/proc/self/fd/9/$(basename "$(realpath "$cupti/lib/libcupti.so")")" site/nvidia/cuda_cupti/lib/libcupti.so.13
	chmod -R a+rX site
	local own=/proc/self/fd/7 driver=LD_LIBRARY_PATH=/proc/self/fd/8
	local command=(setpriv --reuid 65534 --regid 65534 --clear-groups "$own/cuda_starts" "$own/nvidia/nccl/lib/libnccl.so.2")
	{
		spawn alone env "$driver" "${command[@]}"
		spawn trace "$STEPSCOPE" record -o trace.jsonl -s device --inject -- \
			env "$driver" {LD_PRELOAD,CUDA_INJECTION64_PATH}="$own/libstepscope.so" "${command[@]}"
	} 7<site 8<"$cuda/cuda-compat" 9<"$cupti/targets/x86_64-linux/lib"
	reap alone 7
	reap trace 7
	same "$(<trace.out)" "$(<alone.out)"
	[[ ! -e /dev/nvidia0 ]] || skip 'with a device, CUPTI has no error to give'
	agrees - 'noted("failed with CUPTI_ERROR_"), noted("/cuda_cupti/lib/libcupti.so.13"), ($events | equals([]))'
}

@test "a stand-in on the real headers: times, launches, graphs and collectives, in a job that forks" {
	with_headers
	mkdir real
	gcc -D_GNU_SOURCE -DREAL_HEADERS -shared -fPIC "${headers[@]}" -o real/libcupti.so.13 \
		"$TESTS/workloads/cupti_stand_in.c"
	LD_LIBRARY_PATH=$PWD/real record --inject --step train -- "$WORKLOADS/device_steps" 20 fork
	agrees trace 'same_work($planned), same_times($planned), same_launches($planned),
		(lost("device_work") | equals(0)),
		($events[:7] | map([.name, .direction, .graph // false]) | equals([
			[null, "host_to_device", false], ["gemm(float*)", null, false],
			[$events[2].name, null, false], [null, null, false],
			[null, "device_to_device", false], ["norm", null, true], ["update", null, true]])),
		($events[2].name | matches("^ncclDevKernel_AllReduce")),
		(rows("step") | map([.device_busy_ns, .device_overlap_ns]) | equals([range(20) | [9e6, 2e6]])),
		($events | map(.runtime) | unique | equals(["cupti"]))'
	check_schema trace.jsonl
}

@test "CUPTI is untouched until a tracer attaches and after it has gone, and serves the next" {
	spawn_injected job "$WORKLOADS/device_steps" 2 enabled again
	await_line job 'waiting: ready'
	attach first -p "${pid[job]}"
	play job
	detach first
	open_gate job
	await_line job 'waiting: ready'
	attach trace -p "${pid[job]}"
	finish job
	reap trace
	agrees job '$truth[0].untouched_at_start, same_work($planned[14:]), same_launches($planned[14:])'
}

@test "a job outlives a stopped and a killed tracer, after which CUPTI is as it was" {
	spawn_injected job "$WORKLOADS/device_steps" 2 enabled again
	await_line job 'waiting: ready'
	attach first -p "${pid[job]}"
	open_gate job
	eventually grep -q '"step":0' job.out
	kill -STOP "${pid[first]}"
	await_line job 'waiting: done'
	kill -KILL "${pid[first]}"
	reap first 137
	open_gate job
	await_line job 'waiting: untouched'
	await_line job 'waiting: ready'
	kill "${pid[job]}"
	reap job 143
}

@test "a short trace of a GPU that is never idle has the work of each step" {
	spawn_injected job env STAND_IN=busy "$WORKLOADS/device_steps" 100000 enabled
	await_line job 'waiting: ready'
	attach trace --step train --steps 5 -p "${pid[job]}"
	open_gate job
	reap trace
	kill "${pid[job]}"
	reap job 143
	check trace - '(rows("device_event") | length | equals(5 * 7)),
		(rows("step") | sort_by(.step)[1:] | map(.device_busy_ns) | equals([range(4) | 9e6])),
		(rows("note") | map(select(.source == "device")) | equals([]))'
}

@test "another subscriber is left alone, and an unknown version is refused" {
	stood_in taken 1
	agrees trace '$truth[0].untouched_at_start, noted("another subscriber"), same_work([]),
		(rows("note") | map(select(.message | contains("Ascend"))) | equals([]))'
	stood_in newer 1
	agrees trace '$truth[0].untouched_at_start, noted("version 140000"), same_work([])'
}

@test "a profiler that the job starts later finds CUPTI free" {
	stood_in '' 2 profile
	agrees trace 'noted("use CUPTI itself"), same_work($planned[:14]),
		(rows("step") | sort_by(.step) | .[2:] | map(.device_busy_ns) | equals([null, null]))'
}

@test "a profiler that is loaded as Python's extensions are reaches its libcupti" {
	local status=0
	echo 'int cuptiSubscribe(void **, void *, void *); void _exit(int);
		__attribute__((constructor)) void twice(void)
		{ void *it; _exit(cuptiSubscribe(&it, 0, 0) + cuptiSubscribe(&it, 0, 0)); }' |
		gcc -shared -fPIC -o profiler.so -x c - -x none "$WORKLOADS/cupti/libcupti.so.13" \
			"-Wl,-rpath,$WORKLOADS/cupti"
	LD_PRELOAD=$LIBRARY "$WORKLOADS/cuda_starts" ./profiler.so || status=$?
	same $status 39
}

@test "a libcupti that cannot be loaded is noted" {
	echo 'int InitializeInjection(void); int main(void) { return !InitializeInjection(); }' |
		gcc -o bare -x c - -x none "$LIBRARY"
	record --inject -- env STEPSCOPE_CUPTI=/nowhere/libcupti.so ./bare
	agrees - 'noted("STEPSCOPE_CUPTI: /nowhere/libcupti.so")'
}

@test "CUPTI's drops and work without times are counted, and buffers are bounded" {
	stood_in drops 3 untimed
	# Only its call knows a collective's bytes, and beside a loss the two are not joined.
	agrees trace 'same_work($planned | map(if .category == "collective" then .bytes = 0 else . end)),
		(lost("device_work") | equals(7 + 3))'
	stood_in hoards 1
	agrees trace '($truth[0].hoarded_bytes | equals((8 * (32 + 64 + 128) + 232 * 256) * 1024)), same_work($planned)'
}

@test "work is dropped, not misplaced, when the wall clock is set" {
	stood_in steps 3
	agrees trace 'noted("wall clock was set"), (lost("device_work") + ($events | length) | equals(21)),
		($events | all(.start_ns | between(0; 600e9)))'
}

@test "MSPTI's stand-in: times and launches, without asynchronous copies, until a profiler starts" {
	on_npu "$WORKLOADS/device_steps" 3 enabled profile
	agrees trace '($planned[:21] | map(select(.bytes != 1048576))) as $timed
		| same_work($timed), same_times($timed), same_launches($timed),
		  noted("asynchronous copies"), noted("use MSPTI itself"),
		  ($events[0] | [.runtime, .direction] | equals(["mspti", "host_to_device"]))'
}

@test "an Ascend job that has not preloaded MSPTI is told to" {
	MSPTI=${MSPTI#*:} on_npu true
	agrees - 'noted("libmspti.so to the job")'
}

@test "MSPTI's other subscriber is left alone" {
	spawn job env STAND_IN=taken LD_PRELOAD="$LIBRARY:$MSPTI" "$WORKLOADS/device_steps" 1
	await_line job 'waiting: ready'
	attach trace -i 20ms -p "${pid[job]}"
	await_row trace '.kind == "note" and (.message | contains("MSPTI has another subscriber"))'
	finish job
	reap trace
	agrees - 'same_work([])'
}
