#!/usr/bin/env bats
# refault, growth and tiny_allocations on a program with each habit, and with its cure. A busy
# machine stretches time, so thresholds that depend on it are lowered; the unit tests cover those.
# shellcheck disable=SC2016,SC2154 # jq expands the filters; the helpers set the variables

load helpers

# habit RULE 'OPTION...' ARGUMENT...: leaves that rule's findings in found.jsonl.
habit() {
	local options
	read -ra options <<<"$2"
	record --step habit_step "${options[@]}" -- "$WORKLOADS/memory_habits" "${@:3}"
	"$STEPSCOPE" report -f json --threshold refault=0,tiny_allocations=1 trace.jsonl |
		jq -c --arg rule "$1" '.findings[] | select(.rule == $rule)' >found.jsonl
}

line_of() {
	grep -nF "// $1" "$TESTS/workloads/memory_habits.cpp" | cut -d: -f1
}

# fate RULE EXPECTED: of its finding in before.jsonl, by diff with the latest recording.
fate() {
	same "$("$STEPSCOPE" diff -f json --threshold refault=0,tiny_allocations=1 before.jsonl trace.jsonl |
		jq -r --arg rule "$1" '.findings[] | select(.rule == $rule).fate')" "$2"
}

# cured_by_its_advice ARGUMENT...: the program's own count of faults falls, and the finding goes.
cured_by_its_advice() {
	local variables before
	before=$(jq .faults trace.out)
	mapfile -t variables < <(jq -r .advice found.jsonl | grep -oE 'MALLOC_[A-Z_]+_=[0-9]+')
	cp trace.jsonl before.jsonl
	(export "${variables[@]}" && habit refault '' "$@")
	fate refault went_away
	same "$(<found.jsonl)" ''
	(($(jq .faults trace.out) * 4 < before))
}

@test "refault: a block that is unmapped every step, and the variables that keep it" {
	habit refault '' unmaps 9
	check found - "(length | equals(1)), (.[0] | .cost_ns > 0, (.details
		| (.bytes_per_step / 1048576 | between(32; 34)), (.returned_by | equals(\"munmap\")),
		([.allocated_at.line, .touched_at.line]
			| equals([$(line_of 'the allocation'), $(line_of 'the touch')]))))"
	cured_by_its_advice unmaps 9
}

@test "refault: a heap that is trimmed every step, and the variables that keep it" {
	habit refault '' trims 11
	check found - '.[0].details | (.bytes_per_step / 1048576 | between(15; 17)),
		(.returned_by | equals("brk"))'
	cured_by_its_advice trims 11
}

@test "refault: pages that madvise drops" {
	habit refault '' drops 11
	check found - '.[0].details | (.bytes_per_step / 1048576 | between(15; 17)),
		(.returned_by | equals("in_place"))'
}

@test "growth: a leak is found by its touches, and a large array's first use is none" {
	habit growth '-i 20ms' leaks 36 trace.jsonl
	check found - ".[0].details | (.bytes_per_step / 1048576 | between(0.8; 1.2)),
		(.touched_at.line | equals($(line_of 'the touch')))"
	cp trace.jsonl before.jsonl
	habit growth '-i 20ms' fills 36 trace.jsonl
	fate growth went_away
	head -n 1 before.jsonl >trace.jsonl
	fate growth unknown
	same "$(<found.jsonl)" ''
}

@test "growth: with the heap source, a leak of small blocks has its line" {
	habit growth '-i 20ms -s +heap' leaks_small 36 trace.jsonl
	check found - ".[0].details | (.bytes_per_step / 1048576 | between(0.8; 1.2)),
		(.allocated_at.line | equals($(line_of 'the allocation')))"
}

@test "tiny_allocations: a vector in a loop, and the same moved out of it" {
	habit tiny_allocations '-s +heap' churns 11
	check found - "(length | equals(1)), (.[0].details | .untraced_per_s > .traced_per_s,
		(.allocations_per_step | between(2700; 3000)), (.mean_bytes | equals(24)),
		(.allocated_at.line | equals($(line_of 'the tiny vector'))))"
	# The rule reads the probes' cost from the words of the recorder's note.
	grep -v '"kind":"note"' trace.jsonl >unnoted.jsonl
	"$STEPSCOPE" report -f json --threshold tiny_allocations=1 unnoted.jsonl >without.jsonl
	check without - ".[0].findings[] | select(.rule == \"tiny_allocations\")
		| .details.untraced_per_s < $(jq .details.untraced_per_s found.jsonl)"
	cp trace.jsonl before.jsonl
	habit tiny_allocations '-s +heap' hoists 11
	fate tiny_allocations went_away
	jq -c 'del(.sources[]? | select(.name == "heap"))' trace.jsonl >heapless.jsonl
	mv heapless.jsonl trace.jsonl
	fate tiny_allocations unknown
	same "$(<found.jsonl)" ''
}
