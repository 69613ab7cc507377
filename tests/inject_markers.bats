#!/usr/bin/env bats
# Markers through the in-process library: NVTX's real headers, a stand-in for mstx, and our own.
# shellcheck disable=SC2016,SC2034,SC2154 # jq expands the filters; the helpers share the variables

load helpers
load inject

SOURCES=$TESTS/workloads/markers
PROGRAMS=$BUILD/markers
COMMON_OPTIONS=(-s calls)

# build PROGRAM COMPILER FLAG...: compiles the NVTX workload, unless that was done already.
build() {
	program=$PROGRAMS/$1
	mkdir -p "$PROGRAMS"
	[[ -f $program && -z $(find "$SOURCES" "$BATS_TEST_FILENAME" -newer "$program") ]] && return
	"$2" -c -o "$program.o" "${@:3}" "$SOURCES/nvtx.cpp"
	g++ -pthread -o "$program" "$program.o" "$WORKLOADS/workload.o" "${libraries[@]}" -ldl
}

build_inlined() {
	environment nvcc
	local libraries=(-L "$ENVIRONMENT/lib" -lcudart_static -lrt)
	{
		flock 9
		build inlined "$ENVIRONMENT/bin/nvcc" -O2 -x cu
	} 9>"$BATS_FILE_TMPDIR/nvcc.lock"
}

# nvcc takes seconds, so it works while the tests that do not need it run.
setup_file() {
	build_inlined &>/dev/null 3>&- &
}

# trace_later COMMAND...: attaches to it between its gates.
trace_later() {
	spawn_injected job "$@"
	await_line job 'waiting: ready'
	trace job --step range:round
}

# agrees NAME [FILTER]: the recording has just the rows that NAME.out lists.
agrees() {
	jq -s -L "$TESTS/jq" --slurpfile truth "$1.out" \
		"include \"recording\"; include \"devices\"; include \"steps\";
		[${2-calls_agree(\$truth), ranges_agree(\$truth)}] | verdict" trace.jsonl
}

# has_steps COUNT BOUNDARY
has_steps() {
	check trace - "step_rows | (sum(.steps) | equals($1)), (map(.boundary) | unique | equals([\"$2\"]))"
}

@test "NVTX with symbols counts once, from its first call and from a later one" {
	local libraries=()
	environment cuda
	build unoptimised g++ -O0 -I "$ENVIRONMENT/targets/x86_64-linux/include"
	trace_later "$program"
	agrees job
	has_steps 5 range:round
	trace_later "$program" early
	agrees job
	has_steps 5 range:round
	check trace - 'step_rows | all(.busy_ns > 0)'
}

@test "libnvToolsExt counts once" {
	local libraries headers
	environment cuda
	headers=$ENVIRONMENT/targets/x86_64-linux/include
	environment nvtoolsext
	libraries=("-Wl,-rpath,$ENVIRONMENT/lib" "$ENVIRONMENT/lib/libnvToolsExt.so.1")
	build old g++ -DNVTX_NO_IMPL -I "$headers"
	trace_later "$program"
	agrees job
	has_steps 5 range:round
}

@test "mstx's stand-in, and one with shorter tables" {
	start_injected markers_mstx
	"$STEPSCOPE" check -p "${pid[markers_mstx]}" >check.out || true
	contains check.out '^ +runtimes '
	same "$(grep -E 'nvtx|stepscope_step' check.out)" ''
	trace markers_mstx
	agrees markers_mstx
	injected "$WORKLOADS/markers_mstx" old
}

@test "the header's steps outrank a runtime's, without the library and in a stripped program" {
	record --exclude 'llama*' -- "$WORKLOADS/markers_own"
	agrees trace
	has_steps 4 stepscope_step
	strip -o stripped "$WORKLOADS/markers_own"
	record --inject -- ./stripped
	agrees trace
	has_steps 4 stepscope_step
}

@test "the header reaches the library from a stripped executable without PIC" {
	echo 'int main(void) { stepscope_step(); stepscope_push("a"); stepscope_pop(); stepscope_step(); }' |
		gcc -s -fno-pic -no-pie -include "$TESTS/../include/stepscope.h" -o fixed -x c -
	./fixed
	record --inject -- ./fixed
	has_steps 2 stepscope_step
	check trace - 'rows("range") | sum(.returns) | equals(1)'
}

@test "Fortran calls the header's functions, which count once with the library" {
	record --inject -- "$WORKLOADS/markers_fortran"
	has_steps 3 stepscope_step
	check trace - 'rows("range") | map([.name, .calls, .returns]) | transpose
		| [(.[0] | unique), (.[1:][] | add)] | equals([["solve"], 3, 3])'
}

@test "the Python module gives steps and ranges, and does nothing without the library" {
	export PYTHONPATH=$TESTS/../python PYTHONDONTWRITEBYTECODE=1
	record --inject -- /usr/bin/python3 "$SOURCES/own.py"
	agrees trace
	has_steps 4 stepscope_step
	contains trace.out '"available": true'
	/usr/bin/python3 "$SOURCES/own.py" >alone.out
	contains alone.out '"available": false'
}

@test "nvcc: inlined NVTX arrives with --inject, and not without" {
	build_inlined
	record --inject --events --step range:round -- "$program"
	agrees trace
	agrees trace 'rows("event") | length | equals($truth | sum(.calls // 1))'
	has_steps 5 range:round
	record -- "$program"
	agrees trace 'device_rows | equals([])'
}

@test "nvcc: a later attach knows earlier handles, ignores open ranges, and filters" {
	build_inlined
	spawn_injected job "$program" early
	await_line job 'waiting: ready'
	attach filtered -p "${pid[job]}" --domain 's*' --include 'reg*' --include turn
	attach trace -p "${pid[job]}" --step range:registered
	play job
	detach trace filtered
	finish job
	agrees job
	has_steps 1 range:registered
	mv filtered.jsonl trace.jsonl
	agrees job 'calls_agree($truth | map(select(.name | IN("registered", "turn"))))'
}
