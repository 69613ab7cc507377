#!/usr/bin/env bats
# Steps, phases, ranges, operators and gloo's collectives, in Debian's PyTorch and conda-forge's.
# shellcheck disable=SC2016,SC2154 # jq expands the filters; helpers.bash sets the variables

load helpers

# verify WORKLOAD FILTER: as check, on "trace", with the functions of jq/pytorch.jq.
verify() {
	jq -s -L "$TESTS/jq" --slurpfile truth "$1.out" \
		"include \"recording\"; include \"steps\"; include \"pytorch\"; [$2] | verdict" trace.jsonl
}

# loop NAME STEPS: its account is the workload "loop".
loop() {
	rm -f loop.out
	echo "$1 $2 loop.out" >&"${stdin_of[job]}"
	await_line job 'waiting: ready'
}

# trace_loop NAME STEPS OPTION...
trace_loop() {
	echo "tracing: $*"
	loop "$1" 1
	attach trace -p "${pid[job]}" "${@:3}"
	loop "$1" "$2"
	detach trace
}

start_loops() {
	spawn job "$@" "$TESTS/workloads/torch_loops.py"
	await_line job 'waiting: ready'
}

accumulation_agrees() {
	trace_loop accumulate 6
	verify loop 'steps_agree($truth; "range:Optimizer.step#SlowSGD.step"), phases_agree($truth),
		thread_times_agree($truth)'
}

ranges_agree() {
	trace_loop infer 5 -s calls --events
	verify loop 'rows("note")[-1].message | matches("no step.*range:request.*Engine::execute")'
	verify loop '(rows("step") | equals([])),
		(range_sum("a name too long for a short string"; .returns) | equals(5)),
		(rows("event") | map(select(.name == "request")) | sort_by(.start_ns)
			| (length | equals(5)), (to_entries[] | $truth[.key] as $own | .value.duration_ns
				| between($own.inside.request; $own.outside.request)))'
	check_schema trace.jsonl
}

loops_agree() {
	start_loops "$1"
	accumulation_agrees
	ranges_agree

	trace_loop compiled 6 -s calls
	verify loop 'steps_agree($truth; "range:Optimizer.zero_grad#SGD.zero_grad")'

	trace_loop infer 5 -s calls --step range:request
	verify loop 'steps_agree($truth; "range:request")'

	loop train 1
	attach trace -p "${pid[job]}" -s calls,+ops --start-step 2 --steps 3
	loop train 8
	reap trace
	verify loop '(step_rows | map([.step, .partial]) | equals([range(2; 5) | [., false]])),
		step_durations_agree($truth), lossless,
		([range_sum("aten::linear", "aten::relu", "Optimizer.step#SGD.step"; .returns)]
			| equals([6, 3, 3]))'
}

ranks_agree() {
	rm -f store
	spawn ranks "$1" "$TESTS/workloads/torch_ranks.py" "$PWD/store"
	await_line ranks 'waiting: ready'
	attach trace -p "${pid[ranks]}" -s calls -i 100ms
	open_gate ranks
	await_line ranks 'waiting: begun'
	await_row trace '.kind == "step"'
	open_gate ranks
	await_line ranks 'waiting: hanging'
	await_row trace '.kind == "pending" and .op == "barrier" and .sequence == 11'
	play ranks
	detach trace
	finish ranks
	verify ranks 'ranks_agree($truth), lateness_is_communication($truth)'
	check_schema trace.jsonl
}

@test "Debian's PyTorch: steps, phases, thread times, ranges, events, a window and operators" {
	loops_agree /usr/bin/python3
}

@test "conda-forge's PyTorch: steps, phases, thread times, ranges, events, a window and operators" {
	environment pytorch
	loops_agree "$ENVIRONMENT/bin/python"
}

@test "a stripped PyTorch 2 has the same steps, phases and ranges" {
	environment pytorch
	strip -o libtorch_cpu.so "$ENVIRONMENT/lib/libtorch_cpu.so"
	# In the order of a plain import.
	start_loops env LD_PRELOAD="$ENVIRONMENT/lib/libtorch_python.so $PWD/libtorch_cpu.so" \
		LD_LIBRARY_PATH="$ENVIRONMENT/lib" "$ENVIRONMENT/bin/python"
	same "$(grep -o '/.*/libtorch_cpu.so' "/proc/${pid[job]}/maps" | sort -u)" "$PWD/libtorch_cpu.so"
	accumulation_agrees
	ranges_agree
}

@test "Debian's PyTorch: two ranks over gloo have exact bytes, groups and sequence numbers" {
	ranks_agree /usr/bin/python3
}

@test "conda-forge's PyTorch: two ranks over gloo have exact bytes, and named groups" {
	environment pytorch
	ranks_agree "$ENVIRONMENT/bin/python"
}

@test "gloo's options in an unknown layout give a note, and no bytes" {
	cat >other.cc <<-'END'
		namespace gloo {
		struct AllreduceOptions { long words[32]; };
		void allreduce(const AllreduceOptions &) {}
		}
		int main()
		{
			gloo::AllreduceOptions options;

			for (long &word : options.words)
				word = (long)&options;
			gloo::allreduce(options);
		}
	END
	c++ -o other other.cc
	record -s calls -- ./other
	check trace - '(rows("collective") | map([.calls, .bytes, .sequence_origin])
			| equals([[1, null, "attach"]])),
		(rows("note") | map(select(.message | test("unknown layout"))) | length | equals(1))'
}

@test "closures, several optimizers, a subclass and a change of optimizer make no extra steps" {
	spawn job /usr/bin/python3 "$TESTS/workloads/torch_optimizers.py"
	await_line job 'waiting: ready'
	for way in closure three_classes critic subclass replaced; do
		echo "playing: $way"
		attach trace -p "${pid[job]}" -s calls
		echo $way >&"${stdin_of[job]}"
		await_line job 'waiting: ready'
		detach trace
		check trace - '(step_rows | sum(.steps) | equals(10)),
			(step_rows[].boundary | matches("Optimizer.step#"))'
	done
}
