#!/usr/bin/env bats
# The sites of regions and first touches, by both methods, on two nodes.
#
# guest: -k 6.1
# further guest: -k 6.12
# shellcheck disable=SC2016,SC2154 # jq expands the filters; helpers.bash sets the variables

load ../helpers
load ../touch_sites
load ../verifier

setup_file() {
	setup
	echo 0 >/proc/sys/kernel/numa_balancing
	echo never >/sys/kernel/mm/transparent_hugepage/enabled
	export OMP_NUM_THREADS=2 OMP_PROC_BIND=true
	start touch_sites "$WORKLOADS/liblibrary_array.so"
	start temporary
	for name in serial parallel; do
		spawn $name "$WORKLOADS/triad" $name 96 2 keep
		await_line $name 'waiting: ready'
	done
	# A new thread's only touch may come before it is pinned, so its node is known from numa's rows.
	spied attach_both -s memory,stacks,numa \
		-p "${pid[touch_sites]},${pid[temporary]},${pid[serial]},${pid[parallel]}"
	for name in touch_sites temporary serial parallel; do play $name; done
	detach fentry tracepoint
	for name in touch_sites temporary serial parallel; do
		for method in fentry tracepoint; do
			jq -c "select(.pid == null or .pid == ${pid[$name]})" $method.jsonl >$name.$method.jsonl
		done
		finish $name
	done
}

# by_both NAME WORKLOAD FILTER
by_both() {
	check_sites "$1.fentry" "${@:2}"
	check_sites "$1.tracepoint" "${@:2}"
}

@test "each line has its bytes, and each region its line" {
	by_both touch_sites touch_sites 'lossless, mapped_cases_agree($truth)'
}

@test "global arrays and threads' stacks have their names" {
	by_both touch_sites touch_sites 'globals_agree($truth), thread_stacks_agree($truth)'
}

@test "Fortran: a hidden temporary, a module array and a COMMON block" {
	check_fortran temporary.fentry
	check_fortran temporary.tracepoint
}

# triad NAME THREADS: each array was initialised by so many threads, and lies on so many nodes.
triad() {
	by_both "$1" - "triad_agrees([$(marked triad.c allocates | paste -sd,)];
		$(marked triad.c initialises); $2)"
}

@test "a triad's arrays, initialised serially, have their lines and lie on one node" {
	triad serial 1
}

@test "initialised in parallel, half of each lies with each thread" {
	triad parallel 2
}

@test "the report names the allocating line, the initialising line and the nodes" {
	"$STEPSCOPE" report serial.fentry.jsonl >serial.text
	"$STEPSCOPE" report parallel.tracepoint.jsonl >parallel.text
	for name in serial parallel; do
		contains $name.text "allocated .*triad.c:$(marked triad.c allocates | head -n 1)"
		contains $name.text "touched .*triad.c:$(marked triad.c initialises)"
	done
	contains serial.text 'lies on +node 0 \(100%\)$'
	contains parallel.text 'lies on +node 0 \(50[.0-9]*%\), node 1 \(50[.0-9]*%\)$'
}

@test "serial_first_touch needs no access samples, and goes when the initialisation is parallel" {
	for name in serial.tracepoint parallel.fentry; do
		"$STEPSCOPE" report -f json $name.jsonl
	done >found.jsonl
	check found - 'map(.findings) | (map(map(.rule)) | equals([["serial_first_touch"], []])),
		(.[0][0].details | (.confirmed | not), (.bytes / 1048576 | between(95; 97)),
		 (.allocated_at.line | IN('"$(marked triad.c allocates | paste -sd,)"')),
		 (.touched_at.line | equals('"$(marked triad.c initialises)"')))'
}

@test "with stacks, the memory source's programs are within the verifier's budget" {
	check_budget verifier
}
