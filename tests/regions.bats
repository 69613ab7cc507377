#!/usr/bin/env bats
# Mapping calls, and the table of regions through splits, moves, fork and exec.
# shellcheck disable=SC2016,SC2154 # jq expands the filters; helpers.bash sets the variables

load helpers

setup_file() {
	setup
	start regions
	trace regions
}

@test "calls, errors and bytes of each operation equal the workload's own" {
	check trace regions 'mapping_calls_agree($truth), lossless'
}

@test "adjacent mappings that the kernel merges stay apart" {
	check trace regions 'regions_agree($truth; "adjacent")'
}

@test "the pieces that munmap and mprotect leave keep their region" {
	check trace regions 'regions_agree($truth; "split")'
}

@test "a mapping over another, or at a used address, is a new region" {
	check trace regions 'regions_agree($truth; "replaced", "reused")'
}

@test "a move gives a new region that names the old one" {
	check trace regions 'regions_agree($truth; "moved"),
		(case_regions($truth; "moved") as [$from, $to]
		| $to.moved_from | equals($from.region))'
}

@test "growth in place keeps the region" {
	check trace regions 'regions_agree($truth; "grown")'
}

@test "the heap is one region" {
	check trace regions 'regions_agree($truth; "heap"),
		(case_regions($truth; "heap")[] | [.name, .backing] | equals(["[heap]", "anon"]))'
}

@test "shared memory has its backing and its name, quotes and tabs included" {
	check trace regions 'regions_agree($truth; "memfd", "segment"),
		(case_regions($truth; "memfd", "segment")[].backing | equals("shmem")),
		(case_regions($truth; "memfd")[].name | matches("memfd:a \"quoted\"\tname"))'
}

@test "a forked child has regions of its own" {
	check trace regions 'regions_agree($truth; "forked"),
		(case_regions($truth; "forked") as [$child, $parent]
		| rows("process") | of($child.pid) | map([.origin, .parent_key, .key])
		| equals([["fork", $parent.key, $child.key]]))'
}

@test "exec gives a new process key, and new regions at the old addresses" {
	check trace regions 'regions_agree($truth; "exec"),
		(case_regions($truth; "exec") as [$old, $new] | rows("process") | of($old.pid)
		| map([.origin, .key, .parent_key])
		| equals([["attach", $old.key, null], ["exec", $new.key, $old.key]]))'
}

@test "a process and a region are written before the first row about them" {
	check trace - 'foreach .[] as $row ({};
		.["\($row.kind) \($row.key) \($row.region)"] = true;
		($row.key == null or .["process \($row.key) null"])
		and ($row.region == null or .["region \($row.key) \($row.region)"])
		or error("too early: \($row)"))'
}

@test "every row is valid under the schema" {
	check_schema trace.jsonl
}
