#!/usr/bin/env bats
# First touches and resident memory against move_pages, on this kernel and whatever nodes it has.
# shellcheck disable=SC2016,SC2154 # jq expands the filters; helpers.bash sets the variables

load helpers

setup_file() {
	setup
	start placement local remote mbind interleave scattered copy_on_write private_file \
		populate kernel_write shmem shared_once zero_page write_protect discard \
		sleeping_thread exiting_thread unmapped_by_other overlapping_indexes mapped_twice
	trace placement -i 10ms
	compare_placement trace
}

@test "pages are credited to their thread, region and node" {
	placed trace 0 local remote mbind interleave scattered
	check trace - lossless
}

@test "copies on write and pages that the kernel fills are first touches" {
	placed trace 0 copy_on_write private_file populate kernel_write discard
}

@test "a shared page counts once" {
	placed trace 0 shmem shared_once
}

@test "a page whose index has two addresses goes to the region that was touched" {
	placed trace 0 overlapping_indexes mapped_twice
}

@test "zero-page reads and write-protect faults are not first touches" {
	placed trace 0 zero_page write_protect
}

@test "the last pages of a thread that sleeps or exits are counted, also if another unmaps them" {
	placed trace 0 sleeping_thread exiting_thread unmapped_by_other
}

@test "memory from before the attach is resident, not touched" {
	placed trace 0 resident
}

@test "the pages of a thread that has gone to sleep are written while the trace goes on" {
	start placement sleeping_thread
	attach live -p "${pid[placement]}" -i 10ms
	play placement
	tid=$(jq 'select(.case == "sleeping_thread").tid' placement.out)
	await_row live ".kind == \"first_touch\" and .tid == $tid"
	detach live
	compare_placement live
	placed live 0 sleeping_thread
}

# survey MIB STRIDE: attaches to a region that is already filled.
survey() {
	start fill "$@"
	play fill
	attach survey -p "${pid[fill]}"
	detach survey
}

@test "resident memory is exact in a region of 1 GiB" {
	survey 1024 61
	check survey fill 'within(regions_at($truth[0].start)[0]; "resident") | group_by(.phase)
		| map([.[0].phase, sum(.bytes), any(.estimated)])
		| equals([["attach", $truth[0].bytes, false], ["end", $truth[0].bytes, false]])'
}

@test "resident memory is sampled in a larger region, and says so" {
	survey 1536 7
	check survey fill 'within(regions_at($truth[0].start)[0]; "resident")
		| map(select(.phase == "attach"))
		| (sum(.bytes) / $truth[0].bytes | between(0.9; 1.1)),
		  (.[].estimated | equals(true))'
}

@test "a process that ends within the trace has no resident rows at the end" {
	start fill 1 1
	attach short -p "${pid[fill]}"
	play fill
	finish fill
	reap short
	check short - 'rows("resident") | map(.phase) | unique | equals(["attach"])'
}
