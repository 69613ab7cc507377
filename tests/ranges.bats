#!/usr/bin/env bats
# --range and a step's busy_ns, against the clock of a workload whose functions are hard to time.
# shellcheck disable=SC2016,SC2154 # jq expands the filters; the helpers set the variables

load helpers
load probed

# compiled_with FUNCTION REGEX: the compiler made of it what the test is about.
compiled_with() {
	objdump --disassemble="$1" --no-show-raw-insn "$WORKLOADS/timed" >"$1.s"
	contains "$1.s" "$2"
}

# times_agree CASE FUNCTION...: the case's output is unchanged, and its functions are timed truly.
times_agree() {
	local functions=("${@:2}")
	unharmed 0 -s calls -i 20ms "${functions[@]/#/--range=}" -- "$WORKLOADS/timed" "$1"
	FUNCTIONS=${functions[*]} check_calls trace accounts \
		'ranges_agree($truth; env.FUNCTIONS | split(" "))'
}

@test "a function is timed in each thread of a running process, and the summary names it" {
	start timed threads
	trace timed --range plain
	check_calls trace accounts 'ranges_agree($truth; ["plain"])'
	sed '0,/^stepscope: tracing/d' trace.err >summary
	contains summary 'plain.* 100 '
	check_schema trace.jsonl
}

@test "a constructor's two symbols make one call" {
	same "$(nm "$WORKLOADS/timed" | grep -c ' _ZN6WidgetC[12]Em$')" 2
	times_agree aliases Widget::Widget
}

@test "recursion 1000 deep, and branching, is timed at each level and busy once" {
	times_agree recursion descend branch
}

@test "a tail call within the file is timed to its callee's return" {
	compiled_with hand_over 'jmp .*<take_over>'
	times_agree tail hand_over
	times_agree tail hand_over take_over
}

@test "tail calls through the PLT and through a pointer are timed from the first" {
	compiled_with through_plt 'jmp .*<part_apply@plt>'
	compiled_with through_pointer 'jmp +\*'
	times_agree leaving through_plt through_pointer
}

@test "an unforeseen caller of a function that ends in a tail call is learnt" {
	start timed unforeseen
	watch_calls "${pid[timed]}" --range through_plt
	open_gate timed
	await_row trace '.returns > 0'
	play timed
	finish timed
	reap trace
	# Even the first call is timed if the tracer learns of its caller before it returns.
	check_calls trace accounts '$truth[0] as $own | ranges_balance, (range_of("through_plt")
		| (.calls | equals($own.calls)), (.unfinished | equals(0)),
		  (.untimed | between(0; $own.calls - 1)),
		  (.returns as $returns | .total_ns | between($returns * 200000; $own.outside.total_ns)))'
}

@test "each arm of a switch table is timed" {
	compiled_with choose 'jmp +\*%r'
	times_agree switch choose
}

@test "an exception leaves calls unfinished, and the function that catches it is timed" {
	times_agree exceptions may_throw pass_through recover
	check_calls trace - 'range_of("may_throw", "pass_through").unfinished | equals(11)'
}

@test "longjmp leaves a call unfinished" {
	times_agree longjmp may_jump
	check_calls trace - 'range_of("may_jump").unfinished | equals(11)'
}

@test "a call that swapcontext carries to another thread is timed" {
	times_agree migration suspend
}

@test "calls that overlap in the coroutines of one thread are each timed" {
	unharmed 0 -s calls --range suspend -- "$WORKLOADS/timed" interleaving
	check_calls trace accounts 'range_agrees($truth[0]; ["total_ns", "max_ns"]), ranges_balance'
}

@test "a call in which the process exits is unfinished" {
	unharmed 7 -s calls --range exit_inside -- "$WORKLOADS/timed" switch exit
	check_calls trace accounts 'ranges_agree($truth; ["exit_inside"]),
		(range_of("exit_inside").unfinished | equals(1))'
}

@test "a call that began before the attach is not counted, and one that outlasts it is unfinished" {
	start timed waiting waiting waiting
	open_gate timed
	await_line timed 'waiting: inside'
	watch_calls "${pid[timed]}" --range wait_inside
	for _ in 1 2; do
		open_gate timed
		await_line timed 'waiting: inside'
	done
	detach trace
	play timed
	finish timed
	check_calls trace - 'range_of("wait_inside")
		| [.calls, .returns, .unfinished, .untimed] | equals([2, 1, 1, 0])'
}

@test "a step is busy from its function's entry to its return" {
	record -s calls --step advance -- "$WORKLOADS/timed" steps
	check_calls trace accounts 'steps_are_numbered(20), (step_rows | length | equals(20)),
		(step_rows[] | bracketed($truth[.step]; "busy_ns"), .busy_ns < .duration_ns)'
}

@test "steps that share a row add up their busy time" {
	record -s calls --step advance --max-step-rate 2 -- "$WORKLOADS/timed" steps
	check_calls trace accounts 'steps_are_numbered(20), (step_rows | any(.steps > 1)),
		(step_rows[] | $truth[.step:.step + .steps] as $own
		| .busy_ns | between($own | sum(.inside.busy_ns); $own | sum(.outside.busy_ns)))'
}

@test "one function can be a step, a launch and a range at once" {
	record -s calls --step plain --launch plain --range plain -- "$WORKLOADS/timed" threads
	check_calls trace accounts 'ranges_agree($truth; ["plain"]), steps_are_numbered(100),
		(launches("plain") | equals(100))'
}

@test "a function with a jump that cannot be resolved is refused as a range, and works as a step" {
	start timed opaque
	refused 1 'opaque.*exits' "$STEPSCOPE" record -o precious -p "${pid[timed]}" --range opaque
	trace timed --step opaque
	check_calls trace accounts 'steps_are_numbered($truth[0].calls),
		(step_rows | any(has("busy_ns")) | not),
		(rows("note") | map(.message | test("opaque")) | equals([true]))'
}

@test "a Go function is refused as a range" {
	start stacks
	refused 1 'main.descend.*exits' "$STEPSCOPE" record -o precious -p "${pid[stacks]}" \
		--range main.descend
	open_gate stacks
	reap stacks 7
}

@test "a return site at a misread instruction, or in a loop, is not probed" {
	spares_unfit_return_sites
}
