#!/usr/bin/env bats
# The device source: steps, ranges and collectives against a stand-in's plan, and against PoCL.
# shellcheck disable=SC2016 # jq has variables of its own

load helpers

POCL=/etc/OpenCL/vendors/pocl.icd
# shellcheck disable=SC2034
COMMON_OPTIONS=(-s "calls,device")

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	record --inject --step train --range train --events -i 100ms -- "$WORKLOADS/device_steps" 12
	mv trace.jsonl planned.jsonl
	mv trace.out planned.out
}

FIGURES='[.device_busy_ns, .device_compute_ns, .device_communication_ns, .device_overlap_ns]'

@test "a step has the planned busy time, computation, communication and overlap" {
	check planned - "rows(\"step\") | (length | equals(12)), (.[]
		| ($FIGURES | equals([9e6, 5e6, 4e6, 2e6])),
		  (.duration_ns - .device_idle_ns | equals(9e6)), (.devices | equals(1)))"
	check_schema planned.jsonl
}

@test "a range has the work that it launched, and the gap within it" {
	check planned - "rows(\"range\") | (sum(.device_calls) | equals(12)),
		(map($FIGURES + [.device_idle_ns]) | transpose | map(add / 12)
		 | equals([9e6, 5e6, 4e6, 2e6, 1e6]))"
}

@test "device_work rows add up to the program's work, under demangled names" {
	check planned planned 'rows("device_work")
		| ([sum(.calls), sum(.device_total_ns)] | equals($truth | map(select(.category)) | [length, sum(.duration_ns)])),
		  (map(select(.name == "gemm(float*)")) | sum(.device_total_ns) | equals(12 * 4e6))'
}

@test "a collective has its kernel's duration, and its event the call's number" {
	check planned - '(rows("collective") | map(select(.device_calls))
		| map([.op, .step, .device_first_sequence, .device_bytes, .device_total_ns]) | sort
		| equals([range(12) | ["allreduce", ., ., 4194304, 4e6]])),
		(rows("device_event") | map(select(.op) | [.step, .sequence]) | sort
		 | equals([range(12) | [., .]]))'
}

@test "a window of steps has the work of its steps, and a filter hides only names" {
	record --inject --step train --start-step 2 --steps 3 --exclude 'gemm*' \
		-- "$WORKLOADS/device_steps" 30
	check trace - '(rows("step") | map([.step, .device_busy_ns]) | equals([2, 3, 4] | map([., 9e6]))),
		(rows("device_work") | map(select(.category == "kernel"))
		 | (map(.name) | unique | equals(["norm", "update"])), (sum(.calls) | equals(6)))'
}

@test "steps in which work was lost have no device times" {
	record --inject --step train -- "$WORKLOADS/device_steps" 3 untimed
	check trace - '(lost("device_work") | equals(3)),
		(rows("step") | map(has("device_busy_ns")) | equals([false, false, false]))'
}

@test "a job without the library gets no device fields and no note" {
	record --step train -- "$WORKLOADS/device_steps" 2
	check trace - '(rows("step") | map(has("device_busy_ns")) | equals([false, false])),
		(rows("device_work") + rows("note") | map(select(.kind != "note" or .source == "device"))
		 | equals([]))'
}

@test "on PoCL, steps and ranges have the time of the program's own events" {
	[[ -e $POCL && -x $WORKLOADS/opencl_steps ]] || skip "PoCL is not installed"
	OCL_ICD_VENDORS=$POCL POCL_CACHE_DIR=$BUILD/pocl-cache record --inject --step advance \
		--range solve -- "$WORKLOADS/opencl_steps" --profile --steps 3
	check trace trace '($truth | map(select(.step and .category == "kernel"))) as $kernels
		| (rows("step") | map(.device_compute_ns)
		   | equals($kernels | group_by(.step) | map(sum(.duration_ns)))),
		  (rows("range") | map(select(.name == "solve"))
		   | [sum(.device_calls), sum(.device_busy_ns)] | equals([3, ($kernels | sum(.duration_ns))]))'
}
