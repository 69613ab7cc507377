#!/usr/bin/env bats
# The record verb's targets, options, endings and outputs.
# shellcheck disable=SC2016,SC2154 # jq expands the filters; helpers.bash sets the variables

load helpers

@test "-p traces descendants, present and future, and nobody else" {
	start family 3
	attach trace -p "${pid[family]}"
	"$WORKLOADS/family" 1 </dev/null >/dev/null
	play family
	detach trace
	check trace family '(ioctls_by_pid | equals($truth | members)),
		(rows("process") | map([.pid, .comm, .origin]) | sort | equals($truth
		| map([.pid, "family", if .role == "late" then "fork" else "attach" end]) | sort))'
}

@test "-p takes a list, and the trace ends with the last of them" {
	start family 1
	start ioctls pipe 0x541b 9
	expected="[${pid[ioctls]}, 9]"
	attach trace -p "${pid[family]},${pid[ioctls]}"
	play family
	finish family
	play ioctls
	finish ioctls
	reap trace
	check trace family "ioctls_by_pid | equals(\$truth | members + [$expected] | sort)"
	check trace - '.[-1] | [.kind, .reason] | equals(["end", "target_exited"])'
}

@test "-d ends the trace and leaves the job running" {
	start fill 1 1
	attach trace -p "${pid[fill]}" -d 200ms
	reap trace
	check trace - '.[-1] | (.reason | equals("duration")), (.duration_ns | between(2e8; 1e10))'
	play fill
	finish fill
}

@test "SIGINT and SIGTERM end the trace in good order" {
	for signal in INT TERM; do
		start ioctls pipe 0x541b 9
		attach trace -p "${pid[ioctls]}" -i 1000s
		play ioctls
		kill -$signal "${pid[trace]}"
		reap trace
		finish ioctls
		check trace - '(rows("ioctl") | map(.calls) | equals([9])),
			(.[-1].reason | equals("signal"))'
	done
}

@test "-i sets the interval at which rows reach the file, and idle ones are left out" {
	start ioctls pipe 0x541b 1
	attach trace -p "${pid[ioctls]}" -i 20ms
	play ioctls
	await_row trace '.kind == "ioctl"'
	detach trace
	check trace - '(.[0].interval_ns | equals(2e7)),
		(rows("ioctl") | map(.calls) | equals([1]))'
}

@test "the header and the end describe the run" {
	start fill 1 1
	trace fill
	KERNEL=$(uname -r) HOST=$(uname -n) check trace - '
		(.[0] | [.kind, .format, .kernel, .interval_ns]
			| equals(["header", 1, env.KERNEL, 1e9])),
		(.[0].command_line | index(["-o", "trace.jsonl"]) != null),
		(map(.host) | unique | equals([env.HOST])),
		(.[0].timestamp | sub("\\.[0-9]+"; "") | now - fromdate | between(0; 300)),
		(source("memory", "ioctl") | (.method | matches("^(fentry|tracepoint)$")),
			(.blind | type | equals("array"))),
		(.[-1] | (.cpu_ns | between(1; 1e11)), (.peak_memory_bytes | between(1e5; 1e9)))'
}

@test "--method tracepoint is obeyed, and the header says what it cannot see" {
	start fill 1 1
	trace fill --method tracepoint
	check trace - '(source("memory", "ioctl").method | equals("tracepoint")),
		(source("memory").blind | join(" ") | matches("hugetlb"), matches("2%"))'
}

@test "--method fentry runs where auto chooses it, and is refused in one line elsewhere" {
	start fill 1 1
	attach trace -p "${pid[fill]}"
	detach trace
	chosen=$(jq -r '.sources[]? | select(.name == "memory").method' trace.jsonl)
	if [[ $chosen == fentry ]]; then
		trace fill --method fentry
		check trace - 'source("memory").method | equals("fentry")'
	else
		refused 1 'fentry' "$STEPSCOPE" record -p "${pid[fill]}" --method fentry -o precious
	fi
}

# kinds_with SOURCES KINDS: which kinds of activity appear under -s SOURCES.
kinds_with() {
	start steps 10 0
	trace steps -s "$1"
	check trace - "map(.kind | select(test(\"^(first_touch|mapping|ioctl)$\")))
		| unique | equals($2)"
}

@test "-s chooses, adds and removes sources" {
	kinds_with ioctl '["ioctl"]'
	kinds_with -ioctl '["first_touch", "mapping"]'
	kinds_with +ioctl '["first_touch", "ioctl", "mapping"]'
}

@test "-o - writes the recording, and nothing else, to standard output" {
	start ioctls pipe 0x541b 9
	spawn piped "$STEPSCOPE" record -p "${pid[ioctls]}" -o -
	await_line piped 'stepscope: tracing'
	play ioctls
	detach piped
	mv piped.out piped.jsonl
	check piped - '[.[0].kind, (rows("ioctl") | sum(.calls)), .[-1].kind]
		| equals(["header", 9, "end"])'
}

@test "%h in -o is the host name, and an older recording there is replaced" {
	seq 100000 >"on-$(uname -n).jsonl"
	"$STEPSCOPE" record -o 'on-%h.jsonl' -- true
	check "on-$(uname -n)" - '[.[0].kind, .[-1].kind] | equals(["header", "end"])'
}

@test "without -o there is a summary on standard error, and no file" {
	cd "$BATS_TEST_TMPDIR"
	mkdir empty
	env -C empty "$STEPSCOPE" record --step begin_step -- "$WORKLOADS/steps" 5 0 \
		</dev/null 2>summary
	contains summary p50
	same "$(ls -A empty)" ''
}

@test "the summary fits one screen, and report prints the same from the recording" {
	start steps 50 100
	trace steps --step begin_step --launch launch_kernel
	"$STEPSCOPE" report trace.jsonl >report.txt
	for word in p50 p99 max launch_kernel pipe '[Nn]ode' '[Rr]egion'; do
		contains report.txt "$word"
	done
	height=$(wc -l <report.txt)
	((height <= 60))
	same "$(tail -n "$height" trace.err)" "$(<report.txt)"
	"$STEPSCOPE" report -f json trace.jsonl >report.jsonl
	check report - 'map(.findings | type) | equals(["array"])'
}

@test "the schema rejects a row that lacks a field or has a wrong type" {
	record -- "$WORKLOADS/fill" 1 1
	check_schema trace.jsonl
	for damage in 'del(.bytes)' '.page_node = "0"' '.kind = "unheard_of"'; do
		jq -c "select(.kind == \"first_touch\") | $damage" trace.jsonl >damaged.jsonl
		run check_schema damaged.jsonl
		same "$status" 1
		[[ $output == 'damaged.jsonl: '* ]]
	done
}
