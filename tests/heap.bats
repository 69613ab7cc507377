#!/usr/bin/env bats
# The heap source, against counts known by construction and against Valgrind's DHAT.
# shellcheck disable=SC2016,SC2154 # jq expands the filters; the helpers set the variables

load helpers
load heap

# line_of FILE TEXT
line_of() {
	grep -nF "$2" "$TESTS/workloads/$1" | cut -d: -f1
}

@test "glibc: every form is counted once, and the cost is said" {
	every_form_is_counted heap '' -s +heap
	contains trace.err '^stepscope: the heap source adds about [0-9.]+ us to each malloc'
	check_heap '(rows("note") | any(.message | test("times include its probes, about [0-9.]+ us"))),
		(rows("footprint") | last | .virtual_bytes > .resident_bytes and .resident_bytes > 1e6),
		(live("end")[1] as $live | rows("footprint") | last.requested_bytes | equals($live)),
		(live("peak")[1] as $peak | rows("footprint") | map(.peak_requested_bytes) | max
			| equals($peak))'
	check_schema trace.jsonl
}

@test "glibc and libstdc++, linked statically" {
	every_form_is_counted heap-static '' -s heap
}

@test "jemalloc, preloaded" {
	every_form_is_counted heap libjemalloc.so.2 -s heap
}

@test "jemalloc, linked statically" {
	every_form_is_counted heap-jemalloc '' -s heap
}

@test "tcmalloc, preloaded" {
	every_form_is_counted heap libtcmalloc_minimal.so.4 -s heap
}

@test "a child counts only its own blocks, before and after exec" {
	start_heap heap '' forks
	attach trace -p "${pid[heap]}" -s heap -i 20ms
	open_gate heap
	await_line heap 'waiting: child'
	await_row trace '.kind == "blind" and .key == 2 and (.name // "" | test("libc.so"))'
	open_gate heap
	await_line heap 'waiting: ready'
	await_row trace '.kind == "blind" and .key == 3 and (.name // "" | test("libc.so"))'
	play heap
	play heap
	detach trace
	finish heap
	# The child's one thread has the same ID in both images.
	check_heap 'map(select(.key != 3 or .tid != .pid)) | scenes_agree($truth; 3), lossless'
}

@test "steps have their allocations" {
	record -s +heap --step heap_step -- "$WORKLOADS/heap" steps
	check trace - 'rows("step")[:5] | map([.allocations, .allocated_bytes])
		| equals([range(1; 6) | [., . * 100]])'
}

@test "tiny allocations and a large block are found on their lines at -O3" {
	record -s +heap -- "$WORKLOADS/heap" tiny large
	: >heap.out
	check_heap "(at_line(\"heap.cpp\"; $(line_of heap.cpp 'tiny with malloc'))
			| allocated(\"heap\") | equals([400, 1800])),
		(at_line(\"heap.cpp\"; $(line_of heap.cpp 'tiny with new'))
			| allocated(\"heap\") | equals([100, 400])),
		(at_line(\"heap.cpp\"; $(line_of heap.cpp 'the large block'))
			| (live(\"peak\") | equals([1, 4194304])), (rows(\"region\") | length > 0))"
}

@test "gfortran's hidden temporary is found on its line at -O3" {
	record -s +heap -- "$WORKLOADS/heap_temporary"
	: >heap.out
	check_heap "at_line(\"heap_temporary.f90\"; $(line_of heap_temporary.f90 '! the temporary'))
		| rows(\"heap\") | [sum(.allocations), sum(.bytes), sum(.temporaries)]
		| equals([50, 400000, 50])"
}

@test "the totals, the peak and the end of a real program equal DHAT's" {
	seq 300 >numbers
	command=(sed -E 's/([0-9])([0-9]+)/\2-\1/; H; $!d; x' numbers)
	LC_ALL=C.UTF-8 valgrind -q --tool=dhat --run-libc-freeres=no --dhat-out-file=dhat.json \
		"${command[@]}" >dhat.out
	LC_ALL=C.UTF-8 record -s heap -- "${command[@]}"
	cmp dhat.out trace.out
	jq -c '.pps | [map(.tbk), map(.tb), map(.gb), map(.ebk), map(.eb) | add]' dhat.json >heap.out
	# DHAT counts an empty request as one byte.
	check_heap '(rows("heap_sizes") | map(select(.size_class_bytes == 0)) | sum(.allocations))
		as $empty | ($truth[0][0] > 1000),
		([(allocated("heap") | .[0], .[1] + $empty), live("peak")[1], live("end")[]]
			| equals($truth[0]))'
}

@test "what a full ring drops is counted, and live figures are marked" {
	start_heap heap '' tiny
	attach trace -p "${pid[heap]}" -s heap --ring-size 4K
	kill -STOP "${pid[trace]}"
	play heap
	kill -CONT "${pid[trace]}"
	detach trace
	finish heap
	# A thread's exit frees a few of libc's own blocks.
	check_heap 'thread_sums($truth[0].tid) as $got | (lost("allocations") > 0),
		($got.allocations + lost("allocations") | equals(500)),
		($got.bytes + lost("allocated_bytes") | equals(2200)),
		($got.frees + lost("frees") | between(500; 505)), (rows("heap_live") | all(.estimated))'
}

@test "a call whose return cannot be seen is counted as lost" {
	start_heap heap "$WORKLOADS/libheap_pool.so" pooled
	trace heap -s heap
	check_heap 'scenes_agree($truth; 1), (rows("loss") | all(.cause == "return_unseen")),
		([lost("allocations"), lost("allocated_bytes")] | equals([3, 123]))'
}

@test "beyond --max-blocks, counts and bytes stay exact" {
	start_heap heap '' leaks
	trace heap -s heap --max-blocks 100
	contains trace.err 'more live blocks than --max-blocks 100'
	check_heap '(thread_sums($truth[0].tid) | [.allocations, .bytes] | equals([1000, 24000])),
		(rows("heap") | sum(.unfollowed) | between(900; 950)),
		(rows("heap_live") | length > 0 and all(.estimated))'
}

@test "bad_alloc is caught, though the tracer is killed within operator new" {
	for preload in '' libjemalloc.so.2 libtcmalloc_minimal.so.4; do
		start_heap heap "$preload" waits throws
		attach trace -p "${pid[heap]}" -s heap
		open_gate heap
		await_line heap 'waiting: handler'
		kill -KILL "${pid[trace]}"
		reap trace 137
		play heap
		finish heap
		contains heap.out '^caught$'
	done
}

@test "a file that two sources probe is let go when it is opened for writing" {
	cp "$(cc -print-file-name=libjemalloc.so.2)" libcopy.so
	start_heap heap "$PWD/libcopy.so" tiny
	attach trace -p "${pid[heap]}" -s +heap --launch nallocx
	# The kernel itself would break a lease after 45 s.
	timeout 40 sh -c ': >>libcopy.so'
	play heap
	detach trace
	finish heap
}

@test "a program without symbols is told what it needs" {
	objcopy --strip-all "$WORKLOADS/heap-static" stripped
	record -s heap -- ./stripped
	contains trace.err 'no malloc was found.*needs its symbols'
}
