#!/usr/bin/env bats
# The heap from libstepscope.so, against counts known by construction and against heaptrack.
# shellcheck disable=SC2016,SC2154 # jq expands the filters; the helpers set the variables

bats_require_minimum_version 1.5.0
load helpers
load heap
load inject

line_of() {
	grep -nF "$1" "$TESTS/workloads/heap.cpp" | cut -d: -f1
}

# record_heap OPTION... -- COMMAND...
record_heap() {
	record --inject "$@"
	cp trace.out heap.out
}

@test "threads' counts and sizes are exact, and their lines are estimated" {
	start_injected heap churns
	trace heap -s heap --heap-period 16 --ring-size 32M
	run ! grep 'us to each malloc' trace.err
	check_heap '($truth | length | equals(2)), lost("samples") == 0,
		($truth[] as $scene | classes($scene.tid) | with_entries(select(.key | in($scene.sums)))
			| equals($scene.sums)),
		(rows("heap_sizes") | all(.method == "library" and (.estimated | not))),
		(rows("heap") + rows("heap_live") + rows("footprint") | all(.estimated)),
		(rows("heap") | sum(.samples) | between(70000; 150000)),
		(rows("site") | all(.frames[0].function != "stepscope_heap_sampled")),
		(rows("blind") | all(.name // "" | test("libc.so") | not))'
	# Each bound is more than six standard deviations.
	check_heap "(at_line(\"heap.cpp\"; $(line_of 'many of one byte')) | rows(\"heap\")
			| (sum(.allocations), sum(.temporaries), sum(.frees) | near(1050000; 0.03))),
		(at_line(\"heap.cpp\"; $(line_of 'fewer of a hundred'))
			| allocated(\"heap\")[1] | near(15e6; 0.05)),
		(at_line(\"heap.cpp\"; $(line_of 'few that leak'))
			| live(\"end\")[1], live(\"peak\")[1] | near(18e6; 0.05))"
	check_schema trace.jsonl

	"$STEPSCOPE" report -f json trace.jsonl >heap.out
	check_heap 'allocated("heap_sizes") as $all | $truth[0].sites
		| ([.allocations.total, .heap_bytes.total] | equals($all)), .allocations.total_is_exact'
	contains trace.err '^Heap +1[.,][0-9,]+ ?M? allocations of [0-9]'
}

@test "the top sites of a real program are within 5% of heaptrack's bytes" {
	seq 40000 >numbers
	command=(sed -E 's/([0-9])([0-9]+)/\2-\1/; 40000q')
	export LC_ALL=C.UTF-8
	DUMP_HEAPTRACK_OUTPUT=raw LD_PRELOAD=/usr/lib/heaptrack/libheaptrack_preload.so \
		"${command[@]}" numbers >expected
	# Attached first, so that the period holds from the first line on.
	spawn_injected sed "${command[@]}" -
	eventually grep -q memfd: "/proc/${pid[sed]}/maps"
	attach trace -p "${pid[sed]}" -s heap --heap-period 3 --ring-size 32M
	cat numbers >&"${stdin_of[sed]}"
	reap sed
	reap trace
	cmp expected sed.out
	awk -v depth=1 -f "$TESTS/heaptrack.awk" raw >heap.out
	# Each of these has 40,000 calls, so a standard deviation is at most 0.9%.
	check_heap '(rows("heap") | sum(.samples) < sum(.allocations) / 2),
		(($truth | sort_by(-.bytes))[:5][] as $site | called_from($site.offsets) | sum(.bytes)
			| near($site.bytes; 0.05))'
}

@test "with every block sampled, all but chains of reallocs is as the probes have it" {
	start_injected heap c_forms cpp_forms failures chains tiny leaks threads large steps
	trace heap -s +heap --heap-period 1 --step heap_step
	check_heap 'scenes_agree($truth | map(del(.sums.realloc_chains, .sums.longest_chain)); 9),
		(rows("heap") | all(has("realloc_chains") | not)),
		(allocated("heap") as $all | allocated("heap_sizes") | equals($all)),
		(rows("step")[:5] | map([.allocations, .allocated_bytes, .heap_estimated])
			| equals([range(1; 6) | [., 100 * ., true]]))'
	check_heap "at_line(\"heap.cpp\"; $(line_of 'the large block')) | rows(\"region\")
		| length > 0"
}

@test "a later attach finds the library, and a second one counts only its own time" {
	local round
	start_injected heap tiny pauses tiny
	for round in 0 1; do
		attach trace -p "${pid[heap]}"
		open_gate heap
		await_line heap 'waiting: '
		detach trace
		check_heap "(source(\"heap\").method | equals(\"library\")),
			(classes(\$truth[$round].tid) | [.[][0]] | add | equals(500)),
			(allocated(\"heap_sizes\")[0] | between(500; 520)),
			(thread_sums(\$truth[$round].tid).allocations > 0)"
	done
	finish heap
}

@test "a child has its own exact counts, before and after exec" {
	record_heap -- "$WORKLOADS/heap" forks
	check_heap '($truth | map(.scene) | equals(["forks", "leaks", "forks"])),
		(classes($truth[0].tid)["8"] | equals([1, 11])),
		(classes($truth[1].tid)["16"] | equals([1000, 24000])),
		(rows("heap_sizes") | map(select(.size_class_bytes == 65536 and .bytes == 90000)) | length
			| equals(1))'
}

@test "an allocator that the library misses gets a note, and probes only on request" {
	record_heap -- "$WORKLOADS/heap-jemalloc" tiny
	contains trace.err 'allocates past libstepscope.so.*-s \+heap'
	check_heap 'rows("heap") + rows("heap_sizes") + rows("footprint") | equals([])'
	record_heap -- "$WORKLOADS/heap-static" tiny
	contains trace.err 'runs without libstepscope.so'
	record_heap -s +heap -- "$WORKLOADS/heap-jemalloc" tiny
	contains trace.err 'us to each malloc'
	check_heap 'scenes_agree($truth; 1), (rows("heap") | all(.estimated | not))'
}

@test "-s +heap puts no probe on the malloc of a process with the library, and -heap is off" {
	record_heap -s +heap -- "$WORKLOADS/heap" tiny
	run ! grep 'us to each malloc' trace.err
	check_heap '(rows("heap") | length > 0 and all(has("samples"))),
		(classes($truth[0].tid) | [.[][0]] | add | equals(500))'
	record_heap -s -heap -- "$WORKLOADS/heap" tiny
	check_heap 'rows("heap") + rows("heap_sizes") | equals([])'
}

@test "a full ring costs samples, which are counted, and leaves the totals exact" {
	start_injected heap tiny
	attach trace -p "${pid[heap]}" -s heap --heap-period 1 --ring-size 4K
	kill -STOP "${pid[trace]}"
	play heap
	kill -CONT "${pid[trace]}"
	detach trace
	finish heap
	check_heap 'allocated("heap_sizes")[0] as $all | ($all >= 500), lost("samples") > 0,
		((rows("heap") | sum(.samples)) + lost("samples") | equals($all))'
}

# found RULE PERIOD HABIT...: leaves that rule's findings in found.jsonl.
found() {
	record_heap --step habit_step -i 20ms --heap-period "$2" -- "$WORKLOADS/memory_habits" "${@:3}"
	"$STEPSCOPE" report -f json --threshold refault=0,tiny_allocations=1 trace.jsonl |
		jq -c --arg rule "$1" '.findings[] | select(.rule == $rule)' >found.jsonl
}

# is_allocated_at COMMENT
is_allocated_at() {
	same "$(jq .details.allocated_at.line found.jsonl)" \
		"$(grep -nF "// $1" "$TESTS/workloads/memory_habits.cpp" | cut -d: -f1)"
}

@test "growth, tiny_allocations and refault name their lines from samples" {
	found growth 4 leaks_small 36 trace.jsonl
	is_allocated_at 'the allocation'
	found tiny_allocations 64 churns 400
	is_allocated_at 'the tiny vector'
	check found - '.[0] | (.details.allocations_per_step | between(1500; 4500)),
		(.evidence | test("probes") | not)'
	found refault 1000 unmaps 9
	is_allocated_at 'the allocation'
}

@test "a window of steps has estimated totals, which reach diff and the exports" {
	record_heap --step habit_step --start-step 2 --steps 100 --heap-period 16 \
		-- "$WORKLOADS/memory_habits" churns 110
	# 3,000 vectors a step, of which over 20,000 are sampled.
	check trace - '(rows("heap_sizes") | all(.estimated), (sum(.allocations) | between(270000; 330000))),
		(rows("step") | length | equals(100))'
	"$STEPSCOPE" diff trace.jsonl trace.jsonl >diff.out
	contains diff.out '^ Allocations/step +~[23],[0-9]{3} +~[23],[0-9]{3} '
	"$STEPSCOPE" report -f pprof -o heap.pprof trace.jsonl 2>pprof.err
	contains pprof.err 'heap_bytes is inexact'
}

@test "the summary names --inject as a remedy only where it was not used" {
	record -- "$WORKLOADS/device_steps" 1
	contains trace.err 'no device times: they need a job started with record --inject'
	check trace - 'source("calls").blind | equals(["calls that the compiler inlined"])'
	record --inject -s -device -- "$WORKLOADS/device_steps" 1
	contains trace.err 'no device times: the device source was off'
	check trace - 'source("calls").blind | equals(["inlined calls, other than NVTX and mstx markers"])'
}
