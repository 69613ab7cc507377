# What the tests of the heap source share, on the host and in guests.
# shellcheck disable=SC2016,SC2154 # jq expands the filters; helpers.bash sets the variables

# check_heap FILTER: as check, on the recording "trace" and the lines of "heap".
check_heap() {
	jq -s -L "$TESTS/jq" --slurpfile truth heap.out \
		"include \"recording\"; include \"heap\"; [$1] | verdict" trace.jsonl
}

# start_heap PROGRAM PRELOAD SCENE...
start_heap() {
	spawn heap env LD_PRELOAD="$2" TCMALLOC_LARGE_ALLOC_REPORT_THRESHOLD=9000000000000000000 \
		"$WORKLOADS/$1" "${@:3}"
	await_line heap 'waiting: ready'
}

# every_form_is_counted PROGRAM PRELOAD OPTION...
every_form_is_counted() {
	start_heap "$1" "$2" c_forms own_forms cpp_forms failures chains tiny leaks inherited \
		threads throws
	# The loader only warns of a library that it cannot preload.
	contains "/proc/${pid[heap]}/maps" "${2:-$1}"
	trace heap "${@:3}"
	check_heap 'scenes_agree($truth; 12), lossless, (map(select(.estimated)) | equals([])),
		(allocated("heap") as $all | allocated("heap_sizes") | equals($all))'
}
