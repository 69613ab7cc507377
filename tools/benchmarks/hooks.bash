# What one fault, one system call or one probed call costs.
# shellcheck shell=bash disable=SC2034,SC2154 # tools/bench reads the settings, and has pid

cases+=(fault scattered outside_fault outside_call launch hit)

# One program on each, however many of stepscope's sources want it.
TRACEPOINTS=(tracepoint page_fault_user tracepoint mm_page_alloc tracepoint sys_enter tracepoint sys_exit)

case_fault() {
	title='thread CPU time per 4K fault, pages in order' peer=perf_record target=0.4
	sited=true
	spawn job "$WORKLOADS/faults" sequential 100
}

case_scattered() {
	title='thread CPU time per 4K fault, pages in scattered order' peer=perf_record target=0.6
	sited=true
	spawn job "$WORKLOADS/faults" scattered 100
}

# outside WORKLOAD ARGUMENT...
outside() {
	options=(--method tracepoint) peer=empty_tracepoints target=1.3
	spawn bystander "$WORKLOADS/system_calls" 1
	await_line bystander 'waiting: ready'
	spawn job "$WORKLOADS/$1" "${@:2}"
}

case_outside_fault() {
	title='thread CPU time per 4K fault of a process outside the target'
	outside faults sequential 100
}

case_outside_call() {
	title='thread CPU time per getppid() of a process outside the target'
	outside system_calls 100
}

case_launch() {
	title='thread CPU time per counted launch'
	options=(--launch hit) peer=empty_uprobe target=1.3 counts=true
	cp "$WORKLOADS/hits" .
	spawn job ./hits 200
}

case_hit() {
	title='thread CPU time per counted call of a function that starts with endbr64'
	options=(--launch hit) peer=bpftrace target=0.25 counts=true
	# A copy, so that no other process runs the file, however the peer attaches.
	cp "$WORKLOADS/hits" .
	spawn job ./hits 40
}

# empty_probes HOOK...
empty_probes() {
	spawn tracer "$WORKLOADS/empty_probes" "$@"
	await_line tracer 'waiting: attached'
}

empty_tracepoints() {
	empty_probes "${TRACEPOINTS[@]}"
}

# Prints where in the file hit() has its first push.
push_offset() {
	local offset
	offset=$(objdump -dF --disassemble=hit hits | sed -n 's/^[0-9a-f]* <hit> (File Offset: \(.*\)):$/\1/p')
	# After the endbr64, perhaps with a prefix for its register.
	[[ $(od -An -tx1 -j $((offset + 4)) -N 2 hits) =~ ^(\ 41)?\ 5[0-7] ]] ||
		die "the compiler has not begun hit() with a push"
	echo $((offset + 4))
}

empty_uprobe() {
	empty_probes uprobe "${pid[job]}" "$PWD/hits" "$(push_offset)"
	is_patched "${pid[job]}"
}

perf_record() {
	need perf
	rm -f commands && mkfifo commands
	spawn tracer perf record -e minor-faults -c1 -d --phys-data -p "${pid[job]}" -o perf.data \
		--no-buildid --no-bpf-event --delay=-1 --control=fifo:commands
	await_line tracer 'Events disabled'
	echo enable >commands
	await_line tracer 'Events enabled'
}

bpftrace() {
	need bpftrace
	spawn tracer bpftrace -f json -p "${pid[job]}" -e "uprobe:$PWD/hits:hit { @ = count(); }"
	# It says "Attaching" before it does, and nothing afterwards.
	eventually is_patched "${pid[job]}"
	eventually contains "/proc/${pid[tracer]}/wchan" poll
}
