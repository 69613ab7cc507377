# What one fault or one probed call costs.
# shellcheck shell=bash disable=SC2034,SC2154 # tools/bench reads the settings, and has pid

cases+=(fault scattered hit)

case_fault() {
	title='thread CPU time per 4K fault, pages in order' peer=perf_record target=0.5
	sited=true
	spawn job "$WORKLOADS/faults" sequential 100
}

case_scattered() {
	title='thread CPU time per 4K fault, pages in scattered order' peer=perf_record target=0.6
	sited=true
	spawn job "$WORKLOADS/faults" scattered 100
}

case_hit() {
	title='thread CPU time per counted call of a function that starts with endbr64'
	options=(--launch hit) peer=bpftrace target=0.25 counts=true
	# A copy, so that no other process runs the file, however the peer attaches.
	cp "$WORKLOADS/hits" .
	spawn job ./hits 40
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
