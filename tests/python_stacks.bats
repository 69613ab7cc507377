#!/usr/bin/env bats
# Python frames in stacks, against the interpreters' own line tables and tracebacks.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # jq expands the filters; helpers.bash sets the variables

load helpers
load python

SCRIPTS=$TESTS/workloads/python
ONLY=(-s 'memory,stacks' --max-stacks 100000)

# command_job FILE ARGUMENT...: as `job` and `trace`, but with the job as the tracer's command.
command_job() {
	spawn job "$STEPSCOPE" record -o trace.jsonl "${ONLY[@]}" -- "$PYTHON" "$SCRIPTS/$1.py" "${@:2}"
	await_line job 'waiting: ready'
	await_row trace '.kind == "site" and any(.frames[]; .python)'
	play job
	await_row trace ".kind == \"site\" and any(.frames[]; .python and .function == \"$LAST\")"
	finish job
}

exact_on() {
	use "$1"
	"$PYTHON" "$SCRIPTS/line_tables.py" tables lines.expected
	(($(wc -l <lines.expected) > 500))
	"$WORKLOADS/decode_lines" <tables | cmp - lines.expected

	job stacks
	trace job "${ONLY[@]}"
	frames_are_exact
	# libc's qsort lies between the function that called it and its callback.
	verify_stacks 'site_of($truth[] | select(.scene == "callback")) | .frames
		| map(if .python then .function else .module | select(test("/libc[.-]")) | "libc" end)
		| join(" ") | matches("^(libc )+allocate compare (libc )+sort kinds <module>")'
	verify_stacks 'site_of($truth[] | select(.scene == "deep")) | .function | equals("allocate")'
}

@test "3.10: line tables, every kind of frame and thread, and code that is replaced" {
	exact_on 3.10
}

@test "3.11: the same" {
	exact_on 3.11
}

@test "3.12: the same" {
	exact_on 3.12
}

@test "3.13: the same" {
	exact_on 3.13
}

@test "3.14: the same" {
	exact_on 3.14
}

@test "a program that embeds the shared libpython, as a command" {
	use_embedder
	LAST=in_worker command_job stacks
	frames_are_exact
}

# A huge page or the allocator's own header may fall to a neighbour.
arrays_have_their_lines() {
	verify_stacks '($truth | length | equals(3)),
		($truth[] as $array | bytes_of($array) / $array.bytes | between(0.9; 1.1))'
}

arrays_of() {
	job arrays "$1"
	trace job "${ONLY[@]}"
	arrays_have_their_lines
}

@test "the user's lines label the first touches of Debian's NumPy and PyTorch" {
	LAST=work command_job arrays numpy
	arrays_have_their_lines
	arrays_of torch
}

@test "the same with conda-forge's" {
	environment pytorch
	PYTHON=$ENVIRONMENT/bin/python
	arrays_of numpy
	arrays_of torch
}

@test "a free-threaded build gets one warning, and native frames" {
	environment python-freethreading
	PYTHON=$ENVIRONMENT/bin/python
	job stacks
	trace job "${ONLY[@]}"
	same "$(grep -c 'is a free-threaded build, so its stacks' trace.jsonl)" 1
	verify_stacks 'site_of($truth[-1]) | (python_frames | equals([])), (.frames | length > 3)'
}
