#!/usr/bin/env bats
# Python functions as steps, against the workloads' own counts and clocks.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # jq expands the filters; helpers.bash sets the variables

load helpers
load python

# Without the other sources, a tracer starts in a fraction of the time.
ONLY=(-s 'calls,python' --no-runtimes)

setup() {
	[[ $(uname -m) == x86_64 ]] || skip 'Python functions are watched on x86-64 only'
	cd "$BATS_FILE_TMPDIR" || return
}

verify() {
	jq -s -L "$TESTS/jq" --slurpfile truth job.out \
		"include \"recording\"; include \"steps\"; include \"python\"; [$1] | verdict" \
		"${2-trace}.jsonl"
}

# pass_watched GATE COUNT: goes on to the gate, and waits there for the tracer's COUNT-th watch.
pass_watched() {
	local deadline=$((SECONDS + PATIENCE))
	open_gate job
	await_line job "waiting: $1"
	until (($(grep -c '"kind":"blind".*"py:'"${3-}" trace.jsonl) >= $2)); do
		((SECONDS < deadline)) || fail "no watchpoint came at the gate $1"
		sleep 0.05
	done
}

play_out() {
	play job
	detach trace
	finish job
}

# Before 3.12, a frame that outlives its call keeps the code, so the return cannot be seen.
exact_on() {
	local untimed='[]'
	use "$1"
	job scenes loop
	trace job "${ONLY[@]}" --step py:Model.forward
	verify 'ends_with_calls($truth; "py:Model.forward"), (untimed_steps | equals([]))'

	job scenes server
	trace job "${ONLY[@]}" --step py:Model.serve
	[[ $1 != 3.1[01] ]] || untimed='$truth | map(select(.raised or .cycle).number)'
	verify 'has_only_calls($truth; "py:Model.serve"), (notes | equals("")),
		(untimed_steps | equals('"$untimed"'))'

	job scenes profiled
	trace job "${ONLY[@]}" --step py:__main__.Model.forward
	verify 'has_only_calls($truth; "py:__main__.Model.forward")'

	job serving v1
	trace job -s calls,python
	verify 'has_only_calls($truth; "py:Worker.execute_model"), (untimed_steps | equals([]))'
}

@test "3.10: a running loop, an idle server that logs, raises and recurses, a profiler, vLLM" {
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

@test "a program that embeds the shared libpython" {
	use_embedder
	job scenes server
	trace job "${ONLY[@]}" --step py:Model.serve
	verify 'has_only_calls($truth; "py:Model.serve")'
}

@test "an inference loop with Debian's PyTorch" {
	job scenes inference
	trace job --step 'py:inference.<locals>.Network.forward'
	verify 'ends_with_calls($truth; "py:inference.<locals>.Network.forward"),
		(untimed_steps | equals([]))'
	check_schema trace.jsonl
}

@test "calls count in old threads and in new ones, also under a name that is not ASCII" {
	job scenes threads
	trace job "${ONLY[@]}" --step py:étape_步
	verify 'has_only_calls($truth; "py:étape_步"), (untimed_steps | equals([]))'
}

@test "a forked worker is watched, and the time until then is a blind row" {
	job scenes forks
	attach trace -p "${pid[job]}" "${ONLY[@]}" -i 20ms --step py:Model.forward
	pass_watched forked 1
	play_out
	verify 'has_only_calls($truth; "py:Model.forward"),
		(rows("blind") | map(select(.name == "py:Model.forward").pid) | equals([$truth[0].pid]))'
}

@test "a function that is defined later, freed and defined again is followed" {
	job scenes late
	attach trace -p "${pid[job]}" "${ONLY[@]}" -i 20ms --step py:later
	contains trace.err 'py:later is not defined yet'
	pass_watched first 1
	pass_watched second 2
	play_out
	verify 'has_only_calls($truth; "py:later")'
}

@test "a command's function is found once it is defined" {
	spawn job "$STEPSCOPE" record -o trace.jsonl "${ONLY[@]}" -i 20ms --step py:Model.serve \
		-- "$PYTHON" "$TESTS/workloads/python/scenes.py" server
	await_line job 'waiting: ready'
	await_row trace '.kind == "blind" and .name == "py:Model.serve"'
	play job
	finish job
	verify 'has_only_calls($truth; "py:Model.serve")'
}

@test "vLLM's old engine has one step a call, though both worker and runner are watched" {
	job serving v0
	trace job -s calls,python
	verify 'has_only_calls($truth; "py:LocalOrDistributedWorkerBase.execute_model"),
		(untimed_steps | equals([]))'
}

@test "a vLLM plugin's worker that is imported after the attach needs no flag" {
	job serving plugin late
	attach trace -p "${pid[job]}" -i 20ms
	pass_watched built 1 NPUWorker
	play_out
	verify 'has_only_calls($truth; "py:NPUWorker.execute_model")'
}

@test "a module's name picks one of several namesakes, and without it a note names them" {
	job scenes namesakes
	attach trace -p "${pid[job]}" "${ONLY[@]}" --step py:step
	detach trace
	contains trace.err 'only two Python functions.* but not \w+\.step; write py:MODULE.QUALNAME'
	trace job "${ONLY[@]}" --step py:two.step
	verify 'has_only_calls($truth; "py:two.step")'
}

@test "generators, coroutines, wrong names and idle functions get a note and no steps" {
	job scenes loop
	trace job "${ONLY[@]}" --step py:Model.tokens --step py:Model.respond --step py:forward \
		--step py:Model.srve --step py:Model.serve
	verify '(step_rows | equals([])), (notes
		| matches("py:Model.tokens cannot be a step: it is a generator or a coroutine"),
		  matches("py:Model.respond cannot be a step"),
		  matches("py:forward never matched a function; did you mean py:Model.forward"),
		  matches("py:Model.srve never matched a function; did you mean py:Model.serve"),
		  matches("py:Model.serve was found, but not called"))'
}

@test "without a free debug register there is a note and a blind row, and the job goes on" {
	job scenes threads
	attach holder -p "${pid[job]}" "${ONLY[@]}" --step py:étape_步 --step py:Model.serve
	attach trace -p "${pid[job]}" "${ONLY[@]}" --step py:étape_步
	play job
	detach trace holder
	finish job
	verify '(step_rows | equals([])), (notes | matches("no debug register is free")),
		(rows("blind") | map(.name) | equals(["py:étape_步"]))'
	verify 'has_only_calls($truth; "py:étape_步")' holder
}

@test "a job outlives a tracer that is killed" {
	job scenes loop
	attach trace -p "${pid[job]}" "${ONLY[@]}" --step py:Model.forward
	kill -KILL "${pid[trace]}"
	reap trace 137
	play job
	finish job
	same "$(wc -l <job.out)" 40
}

@test "where no step was seen, the functions on the stacks are suggested with their classes" {
	for version in 3.11 3.10; do
		use $version
		job scenes stuck
		"$STEPSCOPE" record -o trace.jsonl -s calls,python -d 300ms -p "${pid[job]}" 2>trace.err
		play job
		finish job
		verify 'notes | matches("--step takes any of them: .*py:Model.forward")'
	done
}

@test "a free-threaded build gets a note and no steps" {
	environment python-freethreading
	PYTHON=$ENVIRONMENT/bin/python
	job scenes loop
	trace job "${ONLY[@]}" --step py:Model.forward
	verify '(step_rows | equals([])), (notes | matches("Python 3.14 .* is a free-threaded build"))'
}

@test "an unknown version and an unknown layout get a note and no steps" {
	local version
	for version in '0f:Python 3.15 .* is not one of the versions' '0c:is a build with an unknown layout'; do
		cp "$(realpath /usr/bin/python3)" python-changed
		/usr/bin/python3 "$TESTS/workloads/python/set_version.py" python-changed "${version%%:*}"
		PYTHON=./python-changed
		job scenes loop
		trace job "${ONLY[@]}" --step py:Model.forward
		verify '(step_rows | equals([])), (notes | matches("'"${version#*:}"'"))'
	done
}

@test "a target without Python gets a note" {
	record "${ONLY[@]}" --step py:main -- true
	contains trace.err 'py:main never matched: no CPython'
}

@test "py: needs the python source" {
	refused 2 'needs the python source' "$STEPSCOPE" record -s calls --step py:f -- true
}
