#!/usr/bin/env bats
# Device times through the OpenCL layer, on PoCL.
# shellcheck disable=SC2016,SC2034,SC2154 # jq has its own variables; the loaded files set the others

load helpers
load inject

export OCL_ICD_VENDORS=/etc/OpenCL/vendors/pocl.icd POCL_CACHE_DIR=$BATS_FILE_TMPDIR/pocl-cache
JOB=$WORKLOADS/opencl_steps
COMMON_OPTIONS=(-s 'calls,device')

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	record --inject --events --step advance --range solve -- "$JOB" --profile --every-form
	for suffix in jsonl out err; do mv trace.$suffix asked.$suffix; done
	"$JOB" --steps 2 --burst 50 --failed --abandon </dev/null >alone.out 2>alone.err
}

# verify RECORDING WORKLOAD FILTER: as check, with the workload's commands and their number.
verify() {
	check "$1" "$2" "(\$truth | rows(\"command\")) as \$commands
		| ((\$commands | length) + (\$truth | map(select(.what == \"burst\")) | sum(.value))) as \$launched
		| def recorded: rows(\"device_work\") | sum(.calls); $3"
}

watchers() {
	same "$(cat /proc/"${pid[opencl_steps]}"/task/*/comm | grep -c stepscope-cl)" "$1"
}

@test "every form of command has the duration of the program's own event, to the nanosecond" {
	verify asked asked 'def facts: map({category, name, bytes, duration_ns}) | sort;
		(rows("device_event") | facts | equals($commands | facts)),
		($commands | map(.name) | unique | length | equals(25)),
		(rows("device_work") | sum(.device_total_ns) | equals($commands | sum(.duration_ns))),
		lost("device_work") == 0'
}

@test "work has its device, queue, thread, step and direction" {
	verify asked asked '(rows("launch")[0].stream) as $queue | rows("device_event")
		| (map([.runtime, .gpu, .tid == .pid]) | unique | equals([["opencl", 0, true]])),
		(map(.correlation) | unique | length | equals($launched)),
		(map(.stream) | unique | length | equals(2)),
		(map(select(.name == "lengthy").step) | sort | . as $steps | map(. - $steps[0]) | equals([0, 1, 2, 3, 4])),
		(map(select(.name | test("(Read|Write|Copy|Map)Buffer$")) | [.name[9:], .direction]) | unique
		 | equals([["CopyBuffer", "device_to_device"], ["MapBuffer", null],
			   ["ReadBuffer", "device_to_host"], ["WriteBuffer", "host_to_device"]]))'
}

@test "on the host's clock, a kernel runs after its launch and within the range that waits for it" {
	verify asked asked '(rows("event") | map(select(.name == "solve")) | sort_by(.start_ns)) as $ranges
		| rows("device_event") | map(select(.name == "lengthy")) | sort_by(.start_ns)
		| (length | equals(5)), (to_entries[] | $ranges[.key] as $range | .value
			| (.launch_ns | between($range.start_ns; $range.start_ns + $range.duration_ns)),
			  (.start_ns >= .launch_ns),
			  (.start_ns + .duration_ns - .clock_error_ns <= $range.start_ns + $range.duration_ns))'
}

@test "the probes count each of the program's calls once, by its kernel's name, and none of the library's" {
	verify asked asked '(rows("launch") | [.[] | range(.calls) as $_ | .name] | sort
		 | (length | equals(5 * 3 + 1)),
		   equals($commands | map(select(.category == "kernel" and (.name | test("^cl") | not)).name) | sort)),
		(rows("copy") | map(select(.api == "clEnqueueWriteBuffer")) | sum(.calls) | equals(5)),
		(rows("sync") | map(select(.api == "clFinish")) | sum(.calls) | equals(5 + 1))'
}

@test "a program that never asked for profiling has the durations of PoCL's own trace" {
	POCL_TRACING=text POCL_TRACING_OPT=pocl.log record --inject --events -- "$JOB" --steps 3
	awk -F ' [|] ' '$5 == "ndrange_kernel" && $6 == "running" { start[$2] = $1 }
		$5 == "ndrange_kernel" && $6 == "complete" {
			printf "{\"name\":\"%s\",\"duration_ns\":%d}\n", substr($8, 6), $1 - start[$2] }' \
		pocl.log >pocl.out
	check trace pocl '($truth | length | equals(9)), (rows("device_event")
		| map(select(.category == "kernel") | {name, duration_ns}) | sort | equals($truth | sort))'
}

@test "a later attach: the program sees no change, and failed and abandoned commands are lost" {
	start_injected opencl_steps --steps 2 --burst 50 --failed --abandon
	watchers 0
	attach trace --events -p "${pid[opencl_steps]}"
	play opencl_steps
	finish opencl_steps
	reap trace
	diff alone.out opencl_steps.out
	contains alone.out '"profiling","value":-7'
	verify trace opencl_steps '(recorded | equals($launched)), (lost("device_work") | equals(1 + 3))'
	contains trace.jsonl 'OpenCL commands that failed'
	contains trace.jsonl 'in flight at exit'
	# PoCL's trace would turn profiling on by itself, so here the program's clock is the bound.
	check trace - "rows(\"device_event\") | map(select(.category == \"kernel\")) | sort_by(.correlation)[:6]
		| sum(.duration_ns) | between(1; $(awk '/^solve:/ { sum += $2 } END { printf "%d", sum }' opencl_steps.err))"
}

@test "while no tracer listens, the program sees no change" {
	injected "$JOB" --steps 2 --burst 50 --failed --abandon </dev/null >idle.out 2>idle.err
	diff alone.out idle.out
}

@test "with the tracer stopped and too much in flight, recorded + lost = launched" {
	start_injected opencl_steps --steps 1 --burst 70000
	COMMON_OPTIONS=(-s device)
	attach trace -p "${pid[opencl_steps]}"
	kill -STOP "${pid[trace]}"
	play opencl_steps
	finish opencl_steps
	kill -CONT "${pid[trace]}"
	reap trace
	verify trace opencl_steps '(recorded + lost("device_work") | equals($launched)),
		(recorded | between(30000; 65536 + 6))'
	contains trace.jsonl 'too many OpenCL commands'
}

@test "with the tracer killed, the job ends as it would alone" {
	start_injected opencl_steps --steps 2 --burst 50 --failed --abandon
	COMMON_OPTIONS=(-s device)
	attach trace -p "${pid[opencl_steps]}"
	kill -KILL "${pid[trace]}"
	reap trace 137
	play opencl_steps
	finish opencl_steps
	diff alone.out opencl_steps.out
}

@test "the library's thread ends when the tracer detaches" {
	start_injected opencl_steps --steps 1
	COMMON_OPTIONS=(-s device)
	attach trace -p "${pid[opencl_steps]}"
	play opencl_steps
	watchers 1
	detach trace
	eventually watchers 0
	finish opencl_steps
}

@test "a device that refuses profiling runs the job as before, beside the user's own layer" {
	OPENCL_LAYERS=$WORKLOADS/opencl_refuser.so record --inject -- \
		"$JOB" --steps 2 --burst 50 --failed --abandon
	diff alone.out trace.out
	verify trace trace 'recorded == 0, (lost("device_work") | equals($launched + 1 + 3))'
	contains trace.jsonl 'gave no times'
}

@test "a loader without layers is noted" {
	record --inject -- /usr/bin/python3 -Sc \
		"import ctypes; ctypes.CDLL('$WORKLOADS/layerless/libOpenCL.so.0')"
	contains trace.jsonl 'libOpenCL has no layers'
	[[ $(<asked.jsonl) != *'no layers'* ]]
}
