#!/usr/bin/env bats
# Which stack a row gets: recognised stacks, the cap, and code that comes and goes.
# shellcheck disable=SC2016,SC2154 # jq expands the filters; helpers.bash sets the variables

load helpers

# Each region that was mapped within the trace, with its pages and its site's frames.
MAPPED='def number: ltrimstr("0x") | explode
		| reduce .[] as $digit (0; 16 * . + $digit - (if $digit > 96 then 87 else 48 end));
	def mapped: (rows("site") | INDEX(.site)) as $sites
		| rows("region") | map(select(.site and (.name | not))
		| . + {bytes: ((.end | number) - (.start | number)), frames: $sites["\(.site)"].frames});
	def sized($bytes): map(select(.bytes == $bytes));
	def lines: .frames | map(.line);'

@test "two callers of one wrapper are recognised and stay apart, with far fewer copies than calls" {
	start callers twins
	attach trace -p "${pid[callers]}" --max-stacks 20 -i 50ms
	open_gate callers
	await_line callers 'waiting: learnt'
	await_row trace '.kind == "first_touch" and .site'
	play callers
	detach trace
	finish callers
	check trace callers "$MAPPED"'
		mapped as $regions | $truth[] as $call | $regions | sized($call.bytes)
		| (length | equals(400)), all(.site_estimated | not), all(lines | index($call.line))'
}

@test "beyond the cap, a stack is right or marked as estimated, and the bytes stay exact" {
	start callers many
	trace callers --max-stacks 20
	check trace callers "$MAPPED"'
		($truth | map(.line)) as [$zero, $one]
		| def spelt: reduce (lines[] | select(. == $zero or . == $one)) as $line
			(0; 2 * . + (if $line == $one then 1 else 0 end));
		(mapped | map(select(any(.frames[]; .function == "spell")))
		| (length | equals(512)),
		  (map(select(.site_estimated)) | length | between(1; 511)),
		  (map(select(.site_estimated | not)) | all(.bytes == (spelt + 1) * 4096))),
		lossless'
}

@test "a child that exits at once has its parent's names" {
	start callers child
	trace callers
	check trace callers "$MAPPED"'
		mapped | sized($truth[0].bytes)[0] | lines | index($truth[0].line) != null'
}

@test "a library that takes another's addresses gets its own name, though both files are deleted" {
	cp "$WORKLOADS/libcallback.so" libfirst.so
	cp "$WORKLOADS/libcallback.so" libsecond.so
	start callers reload "$PWD/libfirst.so" "$PWD/libsecond.so"
	attach trace -p "${pid[callers]}" -i 50ms
	for name in libfirst.so libsecond.so; do
		open_gate callers
		await_line callers 'waiting: loaded'
		rm "$name"
		await_row trace 'any(.frames[]?; .module == "'"$PWD/$name"'")'
	done
	play callers
	detach trace
	finish callers
	check trace callers "$MAPPED"'
		($truth[0].address | equals($truth[1].address)),
		(mapped as $regions | $truth[] as $load | $regions | sized($load.bytes)[0].frames
		| map(select(.function == "call").module) | equals([$load.case]))'
}

@test "every site that a row names has one row, which fits the schema" {
	record -- "$WORKLOADS/callers" twins
	check trace - '(rows("site") | map(.site)) as $sites
		| ($sites | length | equals($sites | unique | length)),
		  (map(.site // empty) | unique - $sites | equals([])),
		  (rows("site") | all(.frames[.frame].line == .line))'
	check_schema trace.jsonl
}

@test "stacks come with the sources that take them, and -s -stacks leaves them out" {
	record -s memory -- "$WORKLOADS/callers" child
	check trace - 'rows("site") | length > 0'
	record -s -stacks -- "$WORKLOADS/callers" child
	check trace - '(map(select(.site)) | equals([])), (rows("first_touch") | length > 0)'
	refused 2 'no source' "$STEPSCOPE" record -s stacks -- true
}
