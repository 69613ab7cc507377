#!/usr/bin/env bats
# The core of libstepscope.so: how a job gets it, and that its channel harms neither end.
# shellcheck disable=SC2016,SC2034,SC2154 # jq and sh expand their scripts; the helpers share the variables

bats_require_minimum_version 1.5.0
load helpers
load inject

COMMON_OPTIONS=(-s device)
JOB=$WORKLOADS/channel_user

# job VERB...: runs channel_user up to its gate "ready".
job() {
	spawn job "$JOB" "$@"
	await_line job 'waiting: ready'
}

# listen OPTION...: attaches to the job.
listen() {
	attach trace -p "${pid[job]}" "$@"
}

# advance GATE
advance() {
	open_gate job
	await_line job "waiting: $1"
}

# stop NAME: returns once it has stopped.
stop() {
	kill -STOP "${pid[$1]}"
	eventually grep -q '^State:.T' "/proc/${pid[$1]}/status"
}

# verify FILTER: as check, on the job's trace.
verify() {
	check trace job 'def recorded: rows("device_work") | sum(.calls);
		def lost_by($cause): rows("loss") | map(select(.cause == $cause)) | sum(.count);
		def unread: rows("blind") | map(select(.name == "libstepscope.so"));
		def noted($text): rows("note") | map(select(.message | contains($text))) | length;
		'"$1"
}

@test "the library needs libc alone, and exports only its interfaces" {
	same "$(readelf -d "$LIBRARY" | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p' |
		grep -vE '^(ld-linux|libdl\.|libpthread\.)')" libc.so.6
	nm -D --defined-only --format=just-symbols "$LIBRARY" >exports
	same "$(grep -cE '^_Z(n[wa]|d[la])' exports)" 20
	same "$(grep -vE '^(_Z(n[wa]|d[la])|stepscope_)' exports | LC_ALL=C sort | xargs)" \
		"$(xargs <<<'InitInjectionMstx InitializeInjection InitializeInjectionNvtx2
		aligned_alloc calloc clGetLayerInfo clInitLayer cuptiActivityRegisterCallbacks
		cuptiSubscribe cuptiSubscribe_v2 free free_aligned_sized free_sized malloc memalign
		msptiActivityRegisterCallbacks msptiSubscribe posix_memalign pvalloc realloc
		reallocarray valloc')"
}

@test "streams, status, descriptors, threads and signals are the same without, idle and traced" {
	local script='seq 3 | sort -r; echo said >&2; ls /proc/self/fd
		grep -E "^(Threads|SigBlk|SigCgt)" /proc/self/status; exit 7'
	run -7 sh -c "$script"
	local plain=$output
	run -7 injected sh -c "$script"
	same "$output" "$plain"
	run -7 "$STEPSCOPE" record -s device --inject -- sh -c 'sh -c "$0" >traced 2>&1' "$script"
	same "$(<traced)" "$plain"
}

@test "with no tracer nothing is put, also where the variable names one that has gone" {
	STEPSCOPE_TRACER=0123456789abcdef7 "$JOB" put 400 fork put 400 >job.out
	same "$(jq .accepted job.out | xargs)" '0 0'
}

@test "with the tracer stopped, the job goes on, and recorded + lost = put" {
	job gate ready wanted put 4000 gate full put 100000 expire gate empty put 60000
	listen
	advance full
	stop trace
	advance empty
	kill -CONT "${pid[trace]}"
	finish job
	reap trace
	verify '($truth | sum(.accepted // 0)) as $accepted | $truth[2].still_wanted,
		(recorded | equals($accepted)), (lost_by("channel_full") | equals(164000 - $accepted)),
		($truth[1].accepted | between(28000; 33000)),
		(rows("device_work") | (sum(.device_total_ns) | equals($accepted * 1000)),
			(map(.name | length) | unique | equals([19, 159, 299])))'
	check_schema trace.jsonl
}

@test "with the tracer killed, the job goes on and then idles, and the next tracer starts afresh" {
	job gate ready wanted gate killed put 100000 expire put 4 gate next wanted put 400
	listen
	advance killed
	kill -KILL "${pid[trace]}"
	reap trace 137
	advance next
	listen
	finish job
	reap trace
	verify '($truth[1:3] | [.[0].still_wanted, .[1].accepted] | equals([false, 0])),
		(recorded | equals(400)), lossless, (unread | equals([]))'
}

@test "a record that is never finished is counted, and hides none behind it" {
	job gate ready wanted put 4 abandon put 40
	listen
	finish job
	reap trace
	verify '[recorded, lost_by("unfinished"), lost("device_work")] | equals([44, 1, 1])'
}

@test "children that live and die while the tracer is stopped are read whole" {
	job gate ready wanted gate stopped fork put 40 fork put 400
	listen
	advance stopped
	stop trace
	finish job
	kill -CONT "${pid[trace]}"
	reap trace
	verify '($truth[] as $child | of($child.pid) | recorded | equals($child.put)),
		(recorded | equals(440)), lossless, (unread | equals([]))'
}

@test "a second tracer leaves alone what was handed to the first, and takes over after it" {
	job gate ready wanted gate stopped fork put 40 gate child put 400 gate over gate next wanted put 4
	listen
	advance stopped
	stop trace
	advance child
	spawn second "$STEPSCOPE" record -s device -o second.jsonl -i 20ms -p "$(jq .pid job.out)"
	await_row second '.kind == "note" and (.message | contains("serves another tracer"))'
	advance over
	kill -CONT "${pid[trace]}"
	detach trace
	verify 'recorded | equals(440)'
	advance next
	finish job
	reap second
	check second - 'rows("device_work") | sum(.calls) | equals(4)'
}

@test "a program that ends before it is found is a blind time" {
	spawn_injected job sh -c 'echo "waiting: ready" >&2; read -r _; /bin/true; exit 0'
	await_line job 'waiting: ready'
	listen
	stop trace
	finish job
	kill -CONT "${pid[trace]}"
	reap trace
	verify '(rows("process") | map(select(.comm == "true") | .key) | unique) as $keys
		| ($keys | length | equals(1)), (unread | map(.key) | equals($keys))'
}

@test "in another network namespace the lease outlasts a long interval, and a lost child is blind" {
	spawn job unshare --net "$JOB" gate ready wanted renewed put 40 gate stopped fork put 4
	await_line job 'waiting: ready'
	listen -i 1h
	advance stopped
	stop trace
	finish job
	kill -CONT "${pid[trace]}"
	reap trace
	verify '(recorded | equals(40)), (unread | map(.pid) | equals([$truth[1].pid]))'
}

@test "a scribbled channel gives a note, and no row that is false" {
	local part pids=()
	for part in all ring cells lapse; do
		spawn $part "$JOB" gate ready wanted gate stopped put 40 scribble $part
		await_line $part 'waiting: ready'
		pids+=("${pid[$part]}")
	done
	job gate ready wanted put 400
	attach trace -s device,heap -p "$(IFS=,; echo "${pids[*]},${pid[job]}")"
	for part in all ring cells lapse; do
		open_gate $part
		await_line $part 'waiting: stopped'
	done
	finish job
	stop trace
	for part in all ring cells lapse; do finish $part; done
	kill -CONT "${pid[trace]}"
	reap trace
	verify "(of(${pids[0]}), of(${pids[1]}), of(${pids[2]}) | recorded | equals(0)),"'
		(of($truth[0].pid) | recorded | equals(400)), (unread | equals([])),
		(noted("has overwritten") | equals(1)), (noted("40 records of device work were impossible") | equals(1))'
	check_schema trace.jsonl
}

@test "a program that confines itself is not killed for the library's calls" {
	job gate ready wanted gate stopped confine kill expire fork put 4
	listen
	advance stopped
	stop trace
	finish job
	kill -CONT "${pid[trace]}"
	reap trace
	verify '($truth | [.[0].still_wanted, .[1].accepted] | equals([false, 0])),
		(unread | length | equals(1)), (noted("went idle") | equals(1))'
}

@test "a filter from before the start, as a container's, leaves the library working" {
	job confine allow exec "$JOB" gate ready wanted fork put 40
	listen
	finish job
	reap trace
	verify 'recorded | equals(40)'
}

@test "a library that cannot share memory is noted" {
	local obstacle
	for obstacle in 'prlimit --fsize=1048576' 'prlimit --as=524288000' "$JOB confine refuse exec"; do
		# shellcheck disable=SC2086 # several words
		spawn job $obstacle env LD_PRELOAD="$LIBRARY" "$WORKLOADS/heap" tiny
		await_line job 'waiting: ready'
		listen
		play job
		finish job
		reap trace
		verify 'noted("could not share its memory") | equals(1)'
	done
}

@test "a library that takes seconds to start is waited for" {
	local script='while :; do read -rt 0.02 _; done'
	printf %s '#include <unistd.h>
		__attribute__((constructor)) void hold(void)
		{ char c; write(2, "waiting: loader\n", 16); read(0, &c, 1); }' |
		gcc -shared -fPIC -o slow.so -x c -
	spawn job env LD_PRELOAD="$LIBRARY $PWD/slow.so" bash -c "$script"
	await_line job 'waiting: loader'
	run -1 grep memfd: "/proc/${pid[job]}/maps"
	# This one's loader waits at the pipe, before it has mapped the library.
	mkfifo pipe
	spawn early env LD_PRELOAD="$PWD/pipe $LIBRARY" bash -c "$script"
	eventually grep -qx bash "/proc/${pid[early]}/comm"
	spawn bare cat
	COMMON_OPTIONS=(-s '-memory,-numa,-ioctl,-calls')
	attach trace -i 100ms -p "${pid[job]},${pid[early]},${pid[bare]}"
	# All have been without a channel for as long.
	await_row trace '.kind == "note" and (.message | contains("runs without"))'
	open_gate job
	await_row trace ".kind == \"heap_sizes\" and .pid == ${pid[job]}"
	: >pipe
	await_row trace ".kind == \"heap_sizes\" and .pid == ${pid[early]}"
	detach trace
	check trace - 'rows("note") | map(select(.source | IN("heap", "inject")) | .message[:8])
		| equals(["cat (PID"])'
}

@test "a job with env's variables shows in check, and a later attach counts its heap" {
	spawn job sh -c 'eval "$("$0" env)" && exec "$1" tiny' "$STEPSCOPE" "$WORKLOADS/heap"
	await_line job 'waiting: ready'
	run "$STEPSCOPE" check -p "${pid[job]}"
	contains <(echo "$output") 'libstepscope.so is in 1 of 1 processes'
	trace job -s heap
	verify 'rows("heap_sizes") | map(select(.tid == $truth[0].tid and .method == "library"))
		| sum(.allocations) | equals(500)'
}

@test "env keeps the user's values, quotes them, and can be evaluated twice" {
	unsanitized 'stepscope itself reads ASAN_OPTIONS'
	local odd="/a b/it's \$HOME!"
	same "$(export ASAN_OPTIONS=$odd OPENCL_LAYERS=/own.so NVTX_INJECTION64_PATH=/nsight.so
		export LD_PRELOAD=libm.so.6
		eval "$("$STEPSCOPE" env 2>env.err)"
		eval "$("$STEPSCOPE" env 2>env.err)"
		printenv LD_PRELOAD OPENCL_LAYERS {NVTX,CUDA}_INJECTION64_PATH ASAN_OPTIONS)" \
		"$(printf '%s\n' "$LIBRARY:libm.so.6" "/own.so:$LIBRARY" /nsight.so "$LIBRARY" \
			"verify_asan_link_order=0:$odd")"
	contains env.err 'NVTX_INJECTION64_PATH is left to /nsight.so'
	same "$(ASAN_OPTIONS="it's!" "$STEPSCOPE" env -f csh | tail -n 1)" \
		"setenv ASAN_OPTIONS 'verify_asan_link_order=0:it'\\''s\\!';"
	same "$(LD_PRELOAD=libm.so.6 "$STEPSCOPE" env -f plain --library /in/lib.so | head -n 1)" \
		LD_PRELOAD=/in/lib.so
}

@test "wrong usage, and a library that is missing or cannot be preloaded" {
	refused 2 '--inject is for -- COMMAND' "$STEPSCOPE" record --inject -p $$ -o precious
	refused 2 'takes sh, csh or plain' "$STEPSCOPE" env -f fish
	refused 2 'absolute path' "$STEPSCOPE" env --library libstepscope.so
	refused 2 'use record --inject' "$STEPSCOPE" env true
	refused 1 'cannot preload' "$STEPSCOPE" env --library '/a b/libstepscope.so'
	mkdir -p alone/bin
	cp "$STEPSCOPE" alone/bin
	refused 1 'cannot find libstepscope.so' alone/bin/stepscope env
	refused 125 'cannot find libstepscope.so' alone/bin/stepscope record -s device --inject \
		-o precious -- touch ran
	[[ ! -e ran ]]
}
