# Starts workloads and tracers for the scenario tests, keeps them in step, and checks recordings.
#
# Each process has a NAME, and its files lie in the current folder: NAME.out and NAME.err hold its
# streams, NAME.jsonl a tracer's recording. A workload stops at gates (workloads/workload.h), so
# that no test waits for a guessed time.

TESTS=${BASH_SOURCE[0]%/*}
BUILD=${BUILD:-build}
[[ $BUILD == /* ]] || BUILD=$TESTS/../$BUILD
STEPSCOPE=$BUILD/stepscope
WORKLOADS=$BUILD/workloads
# Seconds after which a wait is a failure; an emulated guest on a busy machine is far below it.
PATIENCE=${PATIENCE:-120}

# Options for every tracer that a file starts through these functions.
COMMON_OPTIONS=()

declare -gA pid=() stdin_of=() stderr_of=()

setup() {
	cd "$BATS_FILE_TMPDIR" || return
}

teardown() {
	((${#pid[@]})) || return 0
	kill -KILL "${pid[@]}" 2>/dev/null || true
	wait "${pid[@]}" 2>/dev/null || true
}

teardown_file() {
	teardown
}

fail() {
	printf '%s\n' "$@" >&2
	return 1
}

# same ACTUAL EXPECTED
same() {
	[[ $1 == "$2" ]] || fail "expected: $2" "     got: $1"
}

# contains FILE REGEX
contains() {
	grep -qE -- "$2" "$1" || fail "no '$2' in $1:" "$(<"$1")"
}

# eventually COMMAND...: repeats it until it succeeds, for what gives no sign when it is done.
eventually() {
	local deadline=$((SECONDS + PATIENCE))
	until "$@" 2>eventually.err; do
		((SECONDS < deadline)) || fail "never true: $*" "$(<eventually.err)" || return
		sleep 0.02
	done
}

# spawn NAME COMMAND...
spawn() {
	local name=$1 to from
	shift
	rm -f "$name".{out,err,jsonl,stdin,stderr}
	mkfifo "$name.stdin" "$name.stderr"
	# A shell's background jobs would ignore SIGINT, and bats would wait for holders of fd 3.
	env --default-signal=INT,QUIT "$@" <"$name.stdin" >"$name.out" 2>"$name.stderr" 3>&- &
	pid[$name]=$!
	exec {to}>"$name.stdin" {from}<"$name.stderr"
	stdin_of[$name]=$to stderr_of[$name]=$from
}

# await_line NAME PREFIX: reads NAME's stderr up to a line that starts so.
await_line() {
	local line
	while IFS= read -r -t "$PATIENCE" -u "${stderr_of[$1]}" line; do
		printf '%s\n' "$line" >>"$1.err"
		[[ $line != "$2"* ]] || return 0
	done
	fail "$1 never said '$2':" "$(cat "$1.err")"
}

# reap NAME [STATUS]: waits for NAME to end with STATUS, by default 0.
reap() {
	local status=0 to=${stdin_of[$1]} from=${stderr_of[$1]}
	timeout "$PATIENCE" cat <&"$from" >>"$1.err" || fail "$1 did not end:" "$(<"$1.err")"
	wait "${pid[$1]}" || status=$?
	unset "pid[$1]"
	exec {to}>&- {from}<&-
	((status == ${2-0})) || fail "$1 ended with $status, not ${2-0}:" "$(<"$1.err")"
}

# start WORKLOAD ARGUMENT...: runs a workload, under its own name, up to its first gate.
start() {
	spawn "$1" "$WORKLOADS/$1" "${@:2}"
	await_line "$1" 'waiting: ready'
}

open_gate() {
	echo >&"${stdin_of[$1]}"
}

# play NAME: lets a workload do its work, up to its last gate.
play() {
	open_gate "$1"
	await_line "$1" 'waiting: done'
}

# finish NAME: lets a workload through its last gate.
finish() {
	open_gate "$1"
	reap "$1"
}

# attach NAME OPTION...: returns once the tracer is tracing.
attach() {
	spawn "$1" "$STEPSCOPE" record -o "$1.jsonl" "${COMMON_OPTIONS[@]}" "${@:2}"
	await_line "$1" 'stepscope: tracing'
}

# detach NAME...
detach() {
	local name
	for name; do kill -INT "${pid[$name]}"; done
	for name; do reap "$name"; done
}

# attach_both OPTION...: a tracer per method, named after it, so that both see the same run.
attach_both() {
	local method
	for method in fentry tracepoint; do
		spawn $method "$STEPSCOPE" record -o $method.jsonl --method $method \
			"${COMMON_OPTIONS[@]}" "$@"
	done
	await_line fentry 'stepscope: tracing'
	await_line tracepoint 'stepscope: tracing'
}

# trace WORKLOAD OPTION...: records all that a started workload does between its gates, as "trace".
trace() {
	attach trace -p "${pid[$1]}" "${@:2}"
	play "$1"
	detach trace
	finish "$1"
}

# record OPTION... -- COMMAND...: records a whole command, as "trace", with every gate open.
record() {
	rm -f trace.jsonl
	timeout "$PATIENCE" "$STEPSCOPE" record -o trace.jsonl "${COMMON_OPTIONS[@]}" "$@" \
		</dev/null >trace.out 2>trace.err || fail "status $?:" "$(<trace.err)"
}

# await_row NAME CONDITION: waits until a running tracer has written a row that meets CONDITION.
# One jq follows the file, since starting it again and again takes the CPU from a guest's tracer.
await_row() {
	local rows follower found
	exec {rows}< <(exec tail -c +1 -F -s 0.05 "$1.jsonl" 2>/dev/null 3>&-)
	follower=$!
	found=$(timeout "$PATIENCE" jq -Rn "inputs | (fromjson | select($2))? | true, halt" <&"$rows") || true
	kill "$follower"
	exec {rows}<&-
	[[ $found ]] || fail "$1.jsonl has no row with $2"
}

# check RECORDING WORKLOAD FILTER: FILTER gets the array of RECORDING.jsonl's rows, $truth for the
# lines of WORKLOAD.out (- for none), and the functions in jq/. It must yield true, at least once,
# and nothing else.
check() {
	local truth=$2.out
	[[ $2 != - ]] || truth=/dev/null
	jq -s -L "$TESTS/jq" --slurpfile truth "$truth" \
		"include \"recording\"; include \"regions\"; include \"steps\"; include \"cpu\"; include \"load\"; [$3] | verdict" \
		"$1.jsonl"
}

# check_both WORKLOAD FILTER
check_both() {
	check fentry "$@"
	check tracepoint "$@"
}

# check_schema FILE...
check_schema() {
	"$STEPSCOPE" schema >schema.json
	/usr/bin/python3 "$TESTS/validate.py" schema.json "$@"
}

# compare_placement RECORDING: leaves a line per case of the placement workload in RECORDING.cases.
compare_placement() {
	jq -rs -L "$TESTS/jq" --slurpfile truth placement.out -f "$TESTS/jq/placement.jq" \
		"$1.jsonl" >"$1.cases"
}

# placed RECORDING PERCENT CASE...: each case was played, and at most PERCENT of its bytes differ.
placed() {
	local recording=$1 percent=$2 name total wrong details status=0
	local -A verdicts=()
	shift 2
	while read -r name details; do verdicts[$name]=$details; done <"$recording.cases"
	for name; do
		read -r total wrong details <<<"${verdicts[$name]-0 1 it was not played}"
		((wrong * 100 <= total * percent)) ||
			fail "$recording, $name: $wrong of $total bytes differ: $details" ||
			status=1
	done
	return $status
}

# refused STATUS REGEX COMMAND...: COMMAND fails with one line that matches REGEX, and leaves the
# file "precious", which it may name as its output, as it was.
refused() {
	local status=0
	echo 'an earlier recording' >precious
	chmod a+w precious
	timeout "$PATIENCE" "${@:3}" </dev/null >refusal.out 2>refusal.err || status=$?
	contains refusal.err "^stepscope: .*($2)"
	[[ $(<refusal.err) != *$'\n'* ]] || fail 'more than one line:' "$(<refusal.err)"
	same "status $status" "status $1"
	same "$(<refusal.out)" ''
	same "$(<precious)" 'an earlier recording'
}

is_sanitized() {
	[[ -e $BUILD/sanitizer_log.o ]]
}

# unsanitized REASON: skips a test that cannot hold in the sanitized build.
unsanitized() {
	! is_sanitized || skip "under the sanitizers, $1"
}

# environment NAME: sets $ENVIRONMENT to the folder of tests/needs/NAME.conda, or skips the test.
environment() {
	local status=0
	ENVIRONMENT=$("$TESTS/../tools/environment" "$1") || status=$?
	((status != 3)) || skip "conda-forge's $1 needs micromamba"
	export ENVIRONMENT
	return $status
}
