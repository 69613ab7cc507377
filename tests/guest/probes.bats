#!/usr/bin/env bats
# Probes on older kernels, and where they need a machine of their own: mounts, reused PIDs, -a, and
# all that a killed tracer might leave.
#
# guest: -k 6.1
# further guest: -k 6.12
# shellcheck disable=SC2016,SC2154 # jq expands the filters; the helpers set the variables

load ../helpers
load lean
load ../probed
load ../heap

# in_namespace NAME SETUP VERB...: runs a script in a mount namespace that SETUP has arranged.
in_namespace() {
	spawn "$1" unshare --mount sh -ec "$2"'; exec "$@"' sh "$SCRIPTED" "${@:3}"
	await_gate "$1" ready
}

start_users_of_files() {
	local id part=$WORKLOADS/libpart.so
	mkdir lib lower upper work merged bare
	# Outside the namespace, the same path is another file.
	cp "$WORKLOADS/libpart-second.so" lib/libpart.so
	in_namespace hidden "mount -t tmpfs none lib; cp '$part' lib/" \
		open lib/libpart.so gate ready use part_work 11

	cp "$part" lower/
	cp "$part" lower/libcopied.so
	# An overlay's upper folder cannot lie on the guest's root, which is one itself.
	in_namespace overlay 'mount -t tmpfs none upper; mkdir upper/files upper/work
		mount -t overlay -o lowerdir=lower,upperdir=upper/files,workdir=upper/work none merged
		touch merged/libcopied.so' \
		open merged/libpart.so gate ready use part_work 12 \
		open merged/libcopied.so gate loaded use part_work 13

	id=$(readelf -n "$part" | sed -n 's/.*Build ID: //p')
	objcopy --strip-all "$part" bare/libpart.so
	mkdir -p "debug/.build-id/${id:0:2}" /usr/lib/debug
	objcopy --only-keep-debug "$part" "debug/.build-id/${id:0:2}/${id:2}.debug"
	in_namespace stripped 'mount --bind debug /usr/lib/debug' \
		open bare/libpart.so gate ready use part_work 14
}

# The outsider takes the first process's PID, and then a child of the heir does.
reuse_pid() {
	finish first
	advance outsider reused
	"$WORKLOADS/patched" "$waiter" >outsider.patched
	finish outsider
	advance heir reused
	await_probes "$waiter" fork /scripted
}

# One trace serves the first tests, since an emulated tracer takes seconds to start.
setup_file() {
	setup
	echo 0 >/proc/sys/kernel/numa_balancing
	start_users_of_files
	script first gate ready call 21
	script outsider gate ready reuse "${pid[first]}" gate reused call 22
	script heir gate ready reuse "${pid[first]}" gate reused call 23
	script early leave gate ready call 31
	script late gate ready thread call 32 exec "$SCRIPTED" gate again leave gate left call 33
	script user drop gate ready confine call 34
	script parent drop gate ready brood 2 fork gate child call 35
	watch_calls "$(pids_of hidden overlay stripped first heir early late user parent)" \
		--launch scripted_tick --launch part_inner

	advance overlay loaded
	await_probes "$waiter" attach /libcopied.so
	reuse_pid
	advance late again
	await_probes "$waiter" exec /scripted
	advance late left
	await_probes "$waiter" exec /scripted 2
	advance parent child
	await_probes "$waiter" fork /scripted
	gather hidden overlay stripped heir early late user parent
	reap trace
	mv trace.jsonl shared.jsonl
}

# counted WORKLOAD...: the shared trace has all their calls.
counted() {
	cat "${@/%/.out}" >all.out
	check_calls shared all '(rows("launch") | map(select(.pid | IN($truth[].pid))) | calls_by(.pid)
		| equals($truth | calls_by(.pid))), ($truth | length > 0), lossless'
}

@test "a library is probed in its mount namespace, and in both layers of an overlay" {
	counted hidden overlay
}

@test "a debug file is found by build ID, in the process's own mount namespace" {
	counted stripped
}

@test "a reused PID is not taken for the target, and has a new key when it is in the target" {
	same "$(<outsider.patched)" 0
	check_calls shared outsider 'of($truth[0].pid) | rows("launch") | calls_by(.key)
		| map(.[1]) | equals([21, 23])'
}

@test "threads, their exec, main threads that end, seccomp and forks without privileges are covered" {
	counted early late user parent
}

@test "recursion, tail calls, exceptions and coroutines are timed" {
	unharmed 0 -s calls --range descend --range through_plt --range may_throw --range suspend \
		-- "$WORKLOADS/timed" recursion leaving exceptions migration
	check_calls trace accounts \
		'ranges_agree($truth; ["descend", "through_plt", "may_throw", "suspend"])'
}

@test "every form of malloc and new is counted once" {
	every_form_is_counted heap '' -s heap
}

@test "--inject counts the heap, with no complaint of a library that is slow to load" {
	record --inject -s calls,heap -- "$WORKLOADS/heap" tiny
	cp trace.out heap.out
	check_heap '(classes($truth[0].tid) | [.[][0]] | add | equals(500)),
		(rows("heap") | length > 0 and all(has("samples"))), (source("calls") | has("method")),
		(rows("note") | map(select(.source | IN("inject", "heap"))) | equals([]))'
}

@test "a job that rewrites its own library and calls it at once is unharmed" {
	survives_rewriting
}

@test "-a probes a late library, and then a new process of a known file is never blind" {
	script job gate ready call 100 open "$WORKLOADS/libpart.so" gate loaded use part_work 200 \
		gate 'done'
	attach trace -a -s calls -i 20ms --launch scripted_tick --launch libpart.so:part_work
	advance job loaded
	await_probes "$waiter" attach /libpart.so
	play job
	exits 0 newcomer "$SCRIPTED" call 300 open "$WORKLOADS/libpart.so" use part_work 400 \
		fork call 500
	detach trace
	cat job.out newcomer.out >all.out
	check_calls trace all 'launches_agree($truth),
		(rows("blind") | map(select(.pid | IN($truth[2:][].pid))) | equals([]))'
}

@test "-a probes malloc in each process, not in the file" {
	script job gate ready allocate 100 gate 'done'
	attach trace -a -s calls --launch libc.so:malloc
	play job
	# The tracer maps the same C library, and is the one process outside the target.
	is_intact "${pid[trace]}"
	detach trace
	check_calls trace job 'of($truth[0].pid) | launches("malloc") | equals(100)'
}

nothing_is_left() {
	same "$("$WORKLOADS/bpf_ids")" '' &&
		same "$(cat /sys/kernel/tracing/{uprobe_events,dynamic_events,set_event})" ''
}

@test "tracers that are killed at random moments leave the job running, and nothing else" {
	KILLED_PROBES+=(-s calls)
	survives_kills_by_pid 1
	survives_kills_as_command 1
	eventually nothing_is_left
	# A uprobe that was still registered would be put into each new process.
	script newcomer gate ready
	is_intact "${pid[newcomer]}"
}

@test "a return site at a misread instruction, or in a loop, is not probed" {
	spares_unfit_return_sites
}
