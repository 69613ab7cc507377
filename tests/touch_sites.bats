#!/usr/bin/env bats
# Which line allocated a region and which touched it first; arrays and stacks by name.
# shellcheck disable=SC2016,SC2154 # jq expands the filters; helpers.bash sets the variables

load helpers
load touch_sites

setup_file() {
	setup
	start touch_sites "$WORKLOADS/liblibrary_array.so"
	attach plain -p "${pid[touch_sites]}"
	attach folded -p "${pid[touch_sites]}" -i 1h --max-keys 4
	attach off -p "${pid[touch_sites]}" -s -stacks
	play touch_sites
	detach plain folded off
	finish touch_sites
}

@test "each line has its bytes: in order, alternating, at random, and two memsets side by side" {
	check_sites plain touch_sites 'lossless,
		sites_agree($truth; "in_order", "alternating", "at_random", "two_memsets")'
}

@test "pages that read and MAP_POPULATE fill have that call's line" {
	check_sites plain touch_sites 'sites_agree($truth; "read", "populate")'
}

@test "regions of mremap, shmat and a large malloc have that call's line" {
	check_sites plain touch_sites 'sites_agree($truth; "mremap", "shmat", "mapped_block")'
}

@test "a row is marked unless the stack of each of its faults was checked" {
	check_sites plain touch_sites '
		def marks($name): within(regions_at(case_of($truth; $name).start)[0]; "first_touch")
			| map(.site_estimated);
		sites_agree($truth; "single_pages"),
		(marks("single_pages") | equals([null, null])), (marks("in_order") | any)'
}

@test "stacks that differ only further out are told apart within 64 pages, and marked" {
	check_sites plain touch_sites 'case_of($truth; "two_wrappers", "huge_wrappers") as $case
		| regions_at($case.start)[0] as $region
		| touched_by($region; .[1] as $row | .[0] | site_of($row)
			| .frames[] | select(.function == "two_wrappers").line | tostring) as $got
		| ($got | add | equals($case.touched | add)),
		  ($case.touched | to_entries[] | $got[.key] - .value | between(-64 * 4096; 64 * 4096)),
		  (within($region; "first_touch") | group_by(.site)[]
		   | any(.site_estimated or .page_size > 4096))'
}

@test "a region from before the attach has no site" {
	check_sites plain - 'region_named("[stack]", "early_array") | .site | equals(null)'
}

@test "a large move of the break is a region with an estimated site" {
	check_sites plain touch_sites 'case_of($truth; "heap_block") as $case
		| regions_at($truth[].old_break // empty)[0] as $region
		| ([$region.name, $region.site_estimated, place_of($region)]
			| equals(["[heap]", true, "touch_sites.c:\($case.allocated)"])),
		  ($case | expected_places | to_entries[]) as $line
		| touched($region)[$line.key] | equals($line.value)'
}

@test "arrays in .bss and .data have their names, also in a stripped library that is loaded later" {
	check_sites plain touch_sites 'globals_agree($truth),
		(within(region_named("early_array"); "resident") | map([.phase, .bytes])
		| equals([["attach", 2097152], ["end", 2097152]]))'
}

@test "stacks of old and new threads have their names" {
	check_sites plain touch_sites 'thread_stacks_agree($truth)'
}

@test "beyond --max-keys a row gives up its region before its site, and no byte" {
	check_sites folded - 'rows("first_touch") | (map(select(.other and .site and .region == null)) | length > 0),
		(map(select(.region and .site == null)) | equals([]))'
	same "$(first_touch_bytes folded)" "$(first_touch_bytes plain)"
}

first_touch_bytes() {
	jq -s 'map(select(.kind == "first_touch").bytes) | add' "$1.jsonl"
}

@test "without the stacks source, the bytes and names are the same and nothing has a site" {
	check_sites off - 'map(select(.site)) | equals([])'
	check_sites off - 'within(region_named("zeroed_array"); "first_touch") | sum(.bytes) | equals(2097152)'
	same "$(first_touch_bytes off)" "$(first_touch_bytes plain)"
}

@test "every row is valid under the schema" {
	check_schema plain.jsonl folded.jsonl
}

@test "Fortran: a hidden temporary, a module array and a COMMON block" {
	spawn trace "$STEPSCOPE" record -o trace.jsonl -- "$WORKLOADS/temporary"
	await_line trace 'waiting: ready'
	play trace
	# Its file can be opened only while it lives.
	await_row trace '.name == "grid_"'
	finish trace
	check_fortran trace
}

@test "arrays that were freed before the end have rows for where they were last seen" {
	OMP_NUM_THREADS=1 start triad serial 48 1 keep
	play triad
	attach trace -p "${pid[triad]}" -s memory,cpu
	# The first interval's sweep takes the first sample.
	await_row trace '.kind == "blocked"'
	finish triad
	reap trace
	check_sites trace - 'rows("resident") | map(select(.phase == "last" and .bytes > 8 * 1048576))
		| .[].estimated, (sum(.bytes) / 1048576 | between(47; 49))'
	"$STEPSCOPE" report -f json trace.jsonl >report.json
	jq -e '[.. | .resident_last_bytes? | numbers] | add >= 47 * 1048576' report.json
}

@test "with the heap source, large blocks of the heap and of arenas are regions with their lines" {
	cd "$BATS_TEST_TMPDIR"
	start touch_sites "$WORKLOADS/liblibrary_array.so"
	trace touch_sites -s +heap
	check_sites trace touch_sites 'sites_agree($truth; "heap_block", "reused_block", "arena_block",
			"second_arena_block", "mapped_block"),
		(case_of($truth; "mapped_block").allocated as $line | . as $rows | rows("region")
		| map(. as $region | select($rows | place_of($region) == "touch_sites.c:\($line)").region)
		| unique | length | equals(1))'
}
