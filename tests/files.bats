#!/usr/bin/env bats
# Probes go to the file that a process really mapped, whenever it did, and find its debug file.
# shellcheck disable=SC2016,SC2154 # jq expands the filters; the helpers set the variables

load helpers
load probed

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

# place FOLDER [LIBRARY]: puts a copy of that library there, as libpart.so.
place() {
	mkdir -p "$1"
	cp "$WORKLOADS/${2-libpart.so}" "$1/libpart.so"
}

# user_of FOLDER CALLS: starts a process, named as the folder, that has loaded the library in it.
user_of() {
	script "$1" open "$PWD/$1/libpart.so" gate ready use part_work "$2"
}

@test "a program and a library that were deleted since are probed" {
	place gone
	cp "$SCRIPTED" gone/
	spawn job gone/scripted open gone/libpart.so gate ready call 100 use part_work 200
	await_gate job ready
	rm -r gone
	watch_calls "${pid[job]}" --launch scripted:scripted_tick --launch libpart.so:part_work
	finish job
	reap trace
	check_calls trace job 'launches_agree($truth)'
}

@test "of a library that was replaced since, each process gets the edition that it mapped" {
	place lib
	script old open "$PWD/lib/libpart.so" gate ready use part_work 100
	place next libpart-second.so
	mv next/libpart.so lib/
	script new open "$PWD/lib/libpart.so" gate ready use part_work 200
	watch_calls "$(pids_of old new)" --launch "$PWD/lib/libpart.so:part_work"
	gather old new
	reap trace
	check_calls trace all 'launches_agree($truth)'
	exits 0 untraced "$SCRIPTED" open "$WORKLOADS/libpart.so" use part_work 100 close \
		open "$WORKLOADS/libpart-second.so" use part_work 200
	same_output untraced.out all.out
}

@test "a library that is overwritten in place after dlclose is probed afresh" {
	place lib
	script job open lib/libpart.so gate ready use part_work 100 close gate closed \
		open lib/libpart.so gate loaded use part_work 200
	watch_calls "${pid[job]}" --launch part_work --range part_inner
	advance job closed
	cat "$WORKLOADS/libpart-second.so" >lib/libpart.so
	advance job loaded
	await_probes "$waiter" attach /libpart.so
	finish job
	reap trace
	check_calls trace job 'launches_agree($truth), (range_of("part_inner").returns | equals(300))'
	exits 0 untraced "$SCRIPTED" open "$WORKLOADS/libpart.so" use part_work 100 close \
		open "$WORKLOADS/libpart-second.so" use part_work 200
	same_output untraced.out job.out
}

@test "a job that rewrites its own library and calls it at once is unharmed" {
	survives_rewriting
}

@test "a library that is loaded again unchanged counts each call once" {
	script job open "$WORKLOADS/libpart.so" gate ready use part_work 100 close \
		open "$WORKLOADS/libpart.so" use part_work 200 open "$WORKLOADS/libpart-second.so" \
		gate loaded open "$WORKLOADS/libpart.so" use part_work 300
	watch_calls "${pid[job]}" --launch part_work
	advance job loaded
	# The other library's row shows that the tracer has dealt with both.
	await_probes "$waiter" attach /libpart-second.so
	finish job
	reap trace
	check_calls trace job 'launches("") as $calls | (rows("blind") | length) as $blind
		| $calls | between(if $blind > 1 then 400 else 600 end; 600)'
}

@test "a path may hold any characters, at the attach and later" {
	folders=('two  words' $'new\nline' 'back\012slash' 'a:b,c;"d"%s' 'x (deleted)' $'\xff\e[1mé')
	early=() late=()
	for folder in "${folders[@]}"; do
		place "$folder"
		place "$folder/late"
		early+=(open "$folder/libpart.so" use part_work 10)
		late+=(open "$folder/late/libpart.so")
	done
	# The first pass maps them; the second, after the attach, gets the same copies again.
	script job "${early[@]}" gate ready "${early[@]}" "${late[@]}" gate loaded \
		"${early[@]/%libpart.so/late/libpart.so}"
	watch_calls "${pid[job]}" --launch libpart.so:part_work
	advance job loaded
	await_probes "$waiter" attach /late/libpart.so ${#folders[@]}
	finish job
	reap trace
	check_calls trace job '($truth | length | equals(18)), launches_agree($truth[6:]),
		(rows("blind") | any(.name | endswith("/new\nline/late/libpart.so")))'
	check_schema trace.jsonl
}

@test "each copy of a library is probed, and a path picks one" {
	place first
	place second
	script job open first/libpart.so open second/libpart.so gate ready use part_work 100 \
		open first/libpart.so use part_work 30
	watch_calls "${pid[job]}" --launch libpart.so:part_work
	attach one -s calls -p "${pid[job]}" --launch "$PWD/first/libpart.so:part_work"
	finish job
	reap trace
	reap one
	check_calls trace job 'launches_agree($truth)'
	check_calls one job 'launches_agree($truth[1:])'
}

@test "a call counts once, under however many names its function or its file was asked for" {
	place lib
	ln lib/libpart.so lib/liblinked.so
	script job open lib/libpart.so open lib/liblinked.so gate ready use part_work 100 \
		use part_alias 30
	watch_calls "${pid[job]}" --launch part_work --launch part_alias \
		--launch libpart.so:part_work --range part_work --range part_alias
	finish job
	reap trace
	check_calls trace job 'rows("launch", "range") | sum(.calls) | equals($truth | sum(.calls))'
}

@test "a library is probed as it appears, and a blind row says when" {
	script job gate ready open "$WORKLOADS/libpart.so" gate loaded use part_work 100
	watch_calls "${pid[job]}" --launch libpart.so:part_work
	advance job loaded
	await_probes "$waiter" attach /libpart.so
	finish job
	reap trace
	check_calls trace job 'launches_agree($truth),
		(rows("blind") | map([.pid, .duration_ns > 0]) | equals([[$truth[0].pid, true]]))'
}

@test "calls that come before their probes leave a blind row" {
	script job gate ready open "$WORKLOADS/libpart.so" use part_work 100
	watch_calls "${pid[job]}" --launch libpart.so:part_work
	# Stopped, the tracer hears of the library only when the process has gone.
	kill -STOP "${pid[trace]}"
	finish job
	kill -CONT "${pid[trace]}"
	reap trace
	check_calls trace job 'launches("") == 100 or (rows("blind") | of($truth[0].pid) | length > 0)
		or error("calls were missed in silence")'
}

# trace_parts FOLDER...: records a user of each folder's library.
trace_parts() {
	local folder calls=0
	for folder; do user_of "$folder" $((calls += 100)); done
	watch_calls "$(pids_of "$@")" --launch part_work --range part_inner
	gather "$@"
	reap trace
}

# warnings_about FOLDER: prints how many lines of the tracer name a file in it.
warnings_about() {
	grep -c "^stepscope: .*/$1/" trace.err || true
}

@test "a stripped library's functions are found through its debuglink, beside it or in .debug" {
	strip_part beside
	strip_part below
	mkdir below/.debug
	mv below/libpart.debug below/.debug/
	trace_parts beside below
	check_calls trace all 'launches_agree($truth),
		(rows("range") | calls_by(.pid) | equals($truth | calls_by(.pid))),
		(range_of("part_inner").returns | equals(300)), (rows("note") | equals([]))'
}

@test "without its debug file, a stripped library's inner function is an error" {
	strip_part bare
	rm bare/libpart.debug
	user_of bare 1
	refused 1 part_inner "$STEPSCOPE" record -o precious -p "${pid[bare]}" --launch part_inner
}

# The debug file in "bad" is of no use, and the tracer says so once.
costs_one_warning() {
	strip_part good
	trace_parts good bad
	same "$(warnings_about bad) and $(warnings_about good)" '1 and 0'
	check_calls trace all 'launches_agree($truth),
		(rows("range") | calls_by(.pid) | equals($truth[:1] | calls_by(.pid))),
		(rows("note") | map(.message | test("/bad/")) | equals([true]))'
}

@test "a FIFO in place of a debug file costs one warning" {
	strip_part bad
	rm bad/libpart.debug
	mkfifo bad/libpart.debug
	costs_one_warning
}

@test "a debug file that is cut off costs one warning" {
	strip_part bad
	truncate -s 1000 bad/libpart.debug
	costs_one_warning
}

@test "the debug file of another build is not used, and costs one warning" {
	strip_part bad
	objcopy --only-keep-debug "$WORKLOADS/libpart-second.so" bad/libpart.debug
	costs_one_warning
}

@test "a mapped library with corrupt section headers is probed or costs one warning" {
	place good
	place bad
	# e_shoff, which the loader does not read.
	printf '\xff\xff\xff\x7f' | dd of=bad/libpart.so bs=1 seek=40 conv=notrunc status=none
	trace_parts good bad
	WARNINGS=$(warnings_about bad) check_calls trace all '(env.WARNINGS | tonumber) as $warnings
		| ($warnings | between(0; 1)),
		  (of($truth[0].pid) | launches("") | equals(100)),
		  ($warnings == 1 or (of($truth[1].pid) | launches("") | equals(200)))'
}

@test "probes stay off while a writer has the library open, and the trace's end says so" {
	cp "$WORKLOADS/libpart.so" libheld.so
	script held open ./libheld.so gate ready
	watch_calls "${pid[held]}" --launch part_work
	exec 5>>libheld.so
	for _ in {1..10}; do
		is_intact "${pid[held]}"
		sleep 0.05
	done
	detach trace
	exec 5>&-
	check trace - 'rows("blind") | map(.duration_ns) | max | between(0.5e9; infinite)'
}

@test "probes come back after a library was opened for writing, and the time between is blind" {
	cp "$WORKLOADS/libpart.so" libopened.so
	script opened open ./libopened.so gate ready use part_work 5 gate later use part_work 7
	watch_calls "${pid[opened]}" --launch part_work
	advance opened later
	sleep 0.1 >>libopened.so
	await_probes "$waiter" attach /libopened.so
	gather opened
	reap trace
	check_calls trace all 'launches_agree($truth), lossless'
}
