#!/usr/bin/env bats
# Accelerators' runtimes and markers: the real libraries without a device, PoCL, and stand-ins.
# shellcheck disable=SC2016,SC2154 # jq expands the filters; the helpers set the variables

load helpers

SOURCES=$TESTS/workloads/devices
PROGRAMS=$BUILD/devices
# The workloads pass invented handles and addresses, which no device may get.
export CUDA_VISIBLE_DEVICES=-1 HIP_VISIBLE_DEVICES=-1

# build PROGRAM SOURCE FLAG...: compiles unless that was done already, with $COMPILER or g++.
build() {
	local program=$PROGRAMS/$1
	mkdir -p "$PROGRAMS"
	[[ -f $program && -z $(find "$SOURCES" "$BATS_TEST_FILENAME" -newer "$program") ]] ||
		"${COMPILER-g++}" -o "$program" "$SOURCES/$2" "${@:3}" "$WORKLOADS/workload.o"
}

# with_cuda: sets `cuda` to the compiler's flags for conda-forge's CUDA.
with_cuda() {
	environment cuda
	cuda=(-I "$ENVIRONMENT/targets/x86_64-linux/include" -L "$ENVIRONMENT/lib"
		"-Wl,-rpath,$ENVIRONMENT/lib")
}

with_nvcc() {
	environment nvcc
	COMPILER=$ENVIRONMENT/bin/nvcc
}

# run_traced COMMAND...: attaches to it between its gates, as "job".
run_traced() {
	spawn job "$@"
	await_line job 'waiting: ready'
	trace job -s calls
}

# stand_in CASE OPTION...
stand_in() {
	spawn job "$WORKLOADS/stood_in" "$1"
	await_line job 'waiting: ready'
	trace job -s calls "${@:2}"
}

agrees() {
	jq -s -L "$TESTS/jq" --slurpfile truth job.out \
		"include \"recording\"; include \"devices\"; [${1-calls_agree(\$truth)}] | verdict" \
		trace.jsonl
}

@test "libcudart: names, shapes, streams, directions and bytes" {
	with_cuda
	build cudart cudart.cpp "${cuda[@]}" -lcudart
	run_traced "$PROGRAMS/cudart"
	agrees
	agrees 'timed_apis | map(select(test("Async|Launch"))) | equals([])'
	agrees 'rows("sync") | sum(.returns) | equals(4)'
	check_schema trace.jsonl
}

@test "--launch on a runtime's own launch function counts each call once, under that name" {
	with_cuda
	build cudart cudart.cpp "${cuda[@]}" -lcudart
	for events in -i1s --events; do
		spawn job "$PROGRAMS/cudart"
		await_line job 'waiting: ready'
		trace job -s calls "$events" --launch =cudaLaunchKernel --launch =cudaDeviceSynchronize
		agrees '($truth | map(select(.api == "cudaLaunchKernel")) | length) as $count
			| ($count > 0), (rows("sync") | sum(.returns) | equals(4)),
			  (rows("launch") | map(select(.name == "=cudaLaunchKernel")) | sum(.calls)
				| equals($count)),
			  (rows("launch") | map(select(.api == "cudaLaunchKernel")) | sum(.calls)
				| equals($count))'
	done
}

@test "libcudart: linked statically, with a default stream per thread" {
	with_cuda
	build cudart-static cudart.cpp "${cuda[@]}" -DCUDA_API_PER_THREAD_DEFAULT_STREAM -lcudart_static
	run_traced "$PROGRAMS/cudart-static"
	agrees
	contains job.out cudaMemcpy_ptds
}

@test "nvcc: launches by <<<>>> in a running program" {
	with_nvcc
	build chevrons chevrons.cu
	run_traced "$PROGRAMS/chevrons"
	agrees
}

@test "nvcc: a stripped program's kernels are named from their registration" {
	with_nvcc
	build chevrons-stripped chevrons.cu -cudart shared -Xlinker "-s,-rpath,$ENVIRONMENT/lib"
	attach trace -s calls -i 20ms -- "$PROGRAMS/chevrons-stripped"
	await_line trace 'waiting: ready'
	play trace
	await_row trace '.name == "add<8>(int*)"'
	finish trace
	mv trace.out job.out
	agrees
}

@test "libcuda: both kinds of default stream" {
	local program
	with_cuda
	build cuda cuda.cpp "${cuda[0]}" "${cuda[1]}" "$ENVIRONMENT/cuda-compat/libcuda.so"
	build cuda-per-thread cuda.cpp "${cuda[0]}" "${cuda[1]}" "$ENVIRONMENT/cuda-compat/libcuda.so" \
		-DCUDA_API_PER_THREAD_DEFAULT_STREAM
	for program in cuda cuda-per-thread; do
		# Through descriptors, since that user may not enter the folders above.
		spawn job env LD_LIBRARY_PATH=/proc/self/fd/8 \
			setpriv --reuid 65534 --regid 65534 --clear-groups /proc/self/fd/7 \
			7<"$PROGRAMS/$program" 8<"$ENVIRONMENT/cuda-compat"
		await_line job 'waiting: ready'
		trace job -s calls
		agrees
	done
	contains job.out cuMemcpyHtoDAsync_v2_ptsz
}

@test "libamdhip64: names, shapes, streams, directions and bytes" {
	build hip hip.cpp -D__HIP_PLATFORM_AMD__ -lamdhip64
	run_traced "$PROGRAMS/hip"
	agrees
}

@test "OpenCL on PoCL: kernels run, and are named" {
	build opencl opencl.cpp -lOpenCL
	spawn job env OCL_ICD_VENDORS=/etc/OpenCL/vendors/pocl.icd \
		POCL_CACHE_DIR="$PROGRAMS/pocl-cache" "$PROGRAMS/opencl"
	await_line job 'waiting: ready'
	attach trace -s calls -i 20ms --events -p "${pid[job]}"
	play job
	# The loader jumps to PoCL, so this call returns unseen; it must not stay pending.
	await_row trace '.kind == "event" and .api == "clFinish"'
	detach trace
	finish job
	agrees
}

@test "Ascend's stand-in" {
	stand_in ascend
	agrees
}

@test "kernels are named through every kind of handle, and one that is unknown is noted" {
	stand_in names
	agrees
	agrees 'notes("kernels have no name") | equals(1)'
}

@test "a driver's call within the runtime's counts once, and steps hold launches and waits" {
	stand_in steps --step train
	agrees
	agrees 'timed_apis | equals(["cudaMalloc", "cudaMemcpy", "cudaStreamSynchronize"])'
	agrees '($truth | map(select(.launches))) as $steps | rows("step") | sort_by(.step)
		| (map(.launches) | equals($steps | map(.launches))),
		  (.[] | $steps[.step].wait_ns as [$low, $high] | .device_wait_ns | between($low; $high))'
}

@test "--time-launches times what enqueues, and --events lists each call" {
	stand_in steps --time-launches --events
	agrees
	agrees 'timed_apis | equals($truth | device_rows | map(.api) | unique)'
	agrees 'rows("event") | all(.duration_ns > 0),
		(map({kind: .category, api, name, grid, block, stream, direction, bytes})
		 | equals($truth | device_rows | map({kind, api, name, grid, block, stream, direction, bytes})))'
	check_schema trace.jsonl
}

@test "a synchronisation that hangs is a pending row" {
	spawn job "$WORKLOADS/stood_in" stuck
	await_line job 'waiting: ready'
	attach trace -s calls -i 20ms -p "${pid[job]}"
	open_gate job
	await_row trace '.kind == "pending"'
	play job
	detach trace
	finish job
	agrees '(rows("pending") | map([.api, .category, .stream]) | unique
		 | equals([["cudaStreamSynchronize", "sync", "0xdead"]])),
		(rows("sync") | [sum(.calls), sum(.returns)] | equals([1, 1]))'
}

@test "--no-runtimes probes none of them" {
	stand_in steps --no-runtimes --step train
	agrees '(device_rows | equals([])), (rows("step") | length | equals(5))'
}

@test "--include and --exclude pick kernels, and steps still count all" {
	stand_in names --include '*(*' --exclude 'ns::*'
	agrees 'rows("launch") | map(.name) | sort
		| equals(["early(int)", "hidden(int*)", "scale(float*)"])'
	stand_in steps --step train --exclude 'scale*'
	agrees '(rows("launch") | sum(.calls) | equals(5)),
		(rows("step") | sum(.launches) | equals($truth | sum(.launches)))'
}

@test "mstx's and roctx's stand-ins, and --domain and --exclude-domain" {
	stand_in markers
	agrees 'calls_agree($truth), ranges_agree($truth)'
	stand_in markers --domain 'c*'
	agrees 'calls_agree($truth | map(select(.domain)))'
	stand_in markers --exclude-domain comm
	agrees 'calls_agree($truth | map(select(.domain | not)))'
}

@test "NVTX from its header, without a tool and with one" {
	with_cuda
	build nvtx nvtx.cpp "${cuda[@]}"
	g++ -shared -fPIC -o tool.so "$SOURCES/nvtx_tool.cpp" "${cuda[@]}"
	run_traced "$PROGRAMS/nvtx"
	agrees 'calls_agree($truth), ranges_agree($truth), (notes("domains have handles") | equals(1))'
	run_traced env NVTX_INJECTION64_PATH="$PWD/tool.so" "$PROGRAMS/nvtx"
	agrees 'calls_agree($truth), ranges_agree($truth)'
}

@test "NVTX from libnvtx3interop and from libnvToolsExt" {
	local declarations=(-DNVTX_NO_IMPL)
	with_cuda
	build nvtx-interop nvtx.cpp "${cuda[@]}" "${declarations[@]}" -lnvtx3interop
	run_traced "$PROGRAMS/nvtx-interop"
	agrees 'calls_agree($truth), ranges_agree($truth)'
	environment nvtoolsext
	build nvtx-old nvtx.cpp "${cuda[@]}" "${declarations[@]}" "-Wl,-rpath,$ENVIRONMENT/lib" \
		"$ENVIRONMENT/lib/libnvToolsExt.so.1"
	run_traced "$PROGRAMS/nvtx-old"
	agrees 'calls_agree($truth), ranges_agree($truth)'
}

@test "a call that is left by longjmp hides no later, deeper call" {
	start unusual_calls escape
	trace unusual_calls -s calls --step step
	check trace - 'rows("sync") | [sum(.calls), sum(.returns // 0)] | equals([6, 5])'
}

@test "the call that NVTX repeats as it sets itself up is no step" {
	start unusual_calls initialise
	trace unusual_calls -s calls --step range:round
	check trace - 'step_rows | sum(.steps) | equals(5)'
}
