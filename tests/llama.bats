#!/usr/bin/env bats
# llama.cpp's decodes as steps.
# shellcheck disable=SC2016,SC2154 # jq expands the filters; helpers.bash sets the variables

load helpers

@test "each decode of a running llama.cpp is a step, with its tokens and its time" {
	environment llama
	c++ -o decodes "$TESTS/workloads/llama_decodes.cc" -idirafter "$ENVIRONMENT/include" \
		"$ENVIRONMENT"/lib/lib{llama,ggml-base}.so \
		-Wl,-rpath,"$ENVIRONMENT/lib",--allow-shlib-undefined
	spawn decodes ./decodes
	await_line decodes 'waiting: ready'
	trace decodes
	check trace decodes 'steps_are_numbered($truth | length), step_durations_agree($truth),
		(step_rows | map(.tokens) | equals($truth | map(.tokens))), lossless,
		(step_rows[] | $truth[.step] as $own | (.boundary | equals("llama_decode")),
			(.busy_ns | between(1000; $own.after_ns - $own.before_ns)))'
	check_schema trace.jsonl
}

@test "llama.cpp's older, longer batch is read too, and an unknown one gives a note and no tokens" {
	cat >old.c <<-'END'
		struct batch { int count; void *token, *embd, *pos, *seq_id, *logits; int all[3]; };
		int llama_decode(void *context, struct batch batch, int threads) { return 0; }
		int main(void)
		{
			int tokens[9];

			llama_decode(0, (struct batch){ 9, tokens }, 4);
			return llama_decode(0, (struct batch){ 7, .pos = tokens }, 4);
		}
	END
	cc -o old old.c
	record -s calls -- ./old
	check trace - '(step_rows | map(.tokens) | equals([9, null])),
		(rows("note") | map(select(.message | test("unknown layout"))) | length | equals(1))'
}
