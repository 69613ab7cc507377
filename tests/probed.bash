# What the tests of finding, probing and timing functions share, on top of helpers.bash.
# shellcheck disable=SC2016,SC2034,SC2154 # jq expands the filters; the tests use the variables

SCRIPTED=$WORKLOADS/scripted

# check_calls RECORDING WORKLOAD FILTER: as check, with the functions of jq/calls.jq.
check_calls() {
	local truth=$2.out
	[[ $2 != - ]] || truth=/dev/null
	jq -s -L "$TESTS/jq" --slurpfile truth "$truth" \
		"include \"recording\"; include \"steps\"; include \"calls\"; [$3] | verdict" \
		"$1.jsonl"
}

# await_gate NAME GATE: waits until a scripted process that writes to NAME's stderr is at that gate,
# and sets `waiter` to its PID.
await_gate() {
	local lines
	await_line "$1" "waiting: $2 "
	mapfile -t lines <"$1.err"
	waiter=${lines[-1]##* }
}

# advance NAME GATE: opens the gate at which it waits, and awaits the next.
advance() {
	open_gate "$1"
	await_gate "$@"
}

# script NAME VERB...: runs the scripted workload up to its gate "ready".
script() {
	spawn "$1" "$SCRIPTED" "${@:2}"
	await_gate "$1" ready
}

# watch_calls PIDS OPTION...: attaches "trace", with rows often enough to wait for them.
watch_calls() {
	attach trace -s calls -i 20ms -p "$@"
}

# pids_of NAME...: prints their PIDs for -p.
pids_of() {
	local name
	for name; do echo "${pid[$name]}"; done
}

# await_probes PID ORIGIN FILE [TIMES]: waits until "trace" has said TIMES times, by default once,
# that FILE is probed in the process that joined it by ORIGIN.
await_probes() {
	eventually jq -enR -L "$TESTS/jq" --arg file "$3" 'include "calls"; [inputs | fromjson?]
		| blind_rows('"$1; \"$2\""'; $file) | length >= '"${4-1}" trace.jsonl >/dev/null
}

# gather NAME...: lets each through its last gate, and joins their outputs as the workload "all".
gather() {
	local name
	for name; do open_gate "$name"; done
	for name; do reap "$name"; done
	cat "${@/%/.out}" >all.out
}

is_patched() {
	local bytes
	bytes=$("$WORKLOADS/patched" "$1") || return
	((bytes > 0)) || fail "process $1 has no breakpoint"
}

is_intact() {
	same "$("$WORKLOADS/patched" "$1") bytes of code differ" '0 bytes of code differ'
}

# same_output FILE FILE: they are not empty, and differ at most in the PIDs that workloads print.
same_output() {
	[[ -s $1 ]] || fail "$1 is empty"
	diff <(sed -E 's/"pid":[0-9]+,//' "$1") <(sed -E 's/"pid":[0-9]+,//' "$2")
}

# exits STATUS NAME COMMAND...: runs it with every gate open.
exits() {
	local status=0
	timeout "$PATIENCE" "${@:3}" </dev/null >"$2.out" 2>"$2.err" || status=$?
	((status == $1)) || fail "$2 ended with $status, not $1:" "$(<"$2.err")"
}

# unharmed STATUS OPTION... -- COMMAND...: it has that status and the same output, alone and
# recorded as "trace".
unharmed() {
	local command=("$@")
	while [[ ${command[0]} != -- ]]; do command=("${command[@]:1}"); done
	exits "$1" untraced "${command[@]:1}"
	exits "$1" trace "$STEPSCOPE" record -o trace.jsonl "${@:2}"
	same_output untraced.out trace.out
}

# strip_part FOLDER: puts a stripped libpart.so there, and the debug file to which it links.
strip_part() {
	mkdir -p "$1"
	objcopy --only-keep-debug "$WORKLOADS/libpart.so" "$1/libpart.debug"
	objcopy --strip-all --add-gnu-debuglink="$1/libpart.debug" "$WORKLOADS/libpart.so" \
		"$1/libpart.so"
}

# A job rewrites its library and calls into it without a pause, as one that compiles its kernels
# does. Each edition is probed before the next replaces it.
survives_rewriting() {
	local edition verbs=(open ./librewritten.so gate ready use part_work 10) times=0
	for edition in -second '' -second; do
		verbs+=(close copy "$WORKLOADS/libpart$edition.so" librewritten.so
			open ./librewritten.so use part_work 10 gate loaded)
	done
	cp "$WORKLOADS/libpart.so" librewritten.so
	exits 0 untraced "$SCRIPTED" "${verbs[@]}"
	cp "$WORKLOADS/libpart.so" librewritten.so
	script job "${verbs[@]}"
	watch_calls "${pid[job]}" --launch part_work --range part_inner
	while ((++times <= 3)); do
		advance job loaded
		await_probes "$waiter" attach /librewritten.so $times
	done
	finish job
	reap trace
	same_output untraced.out job.out
}

# seed_moments OPTION...: seeds RANDOM, and sets `span` to the microseconds within which to kill a
# tracer with these options: a little more than it takes to attach.
seed_moments() {
	local begun=${EPOCHREALTIME//[.,]/}
	attach trace "$@"
	span=$(((${EPOCHREALTIME//[.,]/} - begun) * 5 / 4))
	RANDOM=${SEED-1}
}

# cut_short CHILD|- MICROSECONDS OPTION...: kills a tracer at a random moment within that time; see
# workloads/cut_short.c. Its command's output is in cut.out, and the report in orphans.out.
cut_short() {
	local delay=$((RANDOM * $2 / 32768))
	echo "seed ${SEED-1}: SIGKILL $delay us after the start of ${1/#-/the tracer}"
	exits 0 cut "$WORKLOADS/cut_short" "$1" $delay orphans.out \
		"$STEPSCOPE" record -o cut.jsonl "${@:3}"
	cat orphans.out >>kills.jsonl
}

KILLED_PROBES=(--step scripted_tick --range scripted_tick --launch stir_apart)
KILLED_SCRIPT=(call 100 spin call 100 brood 2 exit 7)

# survives_kills_by_pid TIMES: one job outlives that many tracers, and one that is fully attached.
survives_kills_by_pid() {
	local round
	exits 7 untraced "$SCRIPTED" "${KILLED_SCRIPT[@]}"
	spawn job "$SCRIPTED" "${KILLED_SCRIPT[@]}"
	await_line job 'waiting: spinning'
	seed_moments -p "${pid[job]}" "${KILLED_PROBES[@]}"
	is_patched "${pid[job]}"
	kill -KILL "${pid[trace]}"
	reap trace 137
	for ((round = 0; round < $1; round++)); do
		cut_short - "$span" -p "${pid[job]}" "${KILLED_PROBES[@]}"
	done
	eventually is_intact "${pid[job]}"
	open_gate job
	reap job 7
	same_output untraced.out job.out
}

# The command that cut_short's tracer was given ran to its end, as it does alone.
command_survived() {
	same_output untraced.out cut.out
	jq -es --slurpfile job cut.out 'map(select(.pid == $job[0].pid).status) == [7 * 256]' \
		orphans.out >/dev/null || fail 'wait statuses:' "$(<orphans.out)"
}

# survives_kills_as_command TIMES: kills that many tracers at any moment, and as many again soon
# after their command's exec, while they hold it.
survives_kills_as_command() {
	local round options=("${KILLED_PROBES[@]}" -- "$SCRIPTED" "${KILLED_SCRIPT[@]}")
	exits 7 untraced "$SCRIPTED" "${KILLED_SCRIPT[@]}"
	seed_moments "${options[@]}"
	open_gate trace
	reap trace 7
	for ((round = 0; round < $1; round++)); do
		cut_short - "$span" "${options[@]}"
		# A tracer that is killed early enough has not started its command.
		[[ ! -s cut.out ]] || command_survived
		cut_short scripted $((span >> (round % 4 + 3))) "${options[@]}"
		command_survived
	done
}

# Return sites that are learnt at run time get the same proof as the others.
spares_unfit_return_sites() {
	grep -qw avx /proc/cpuinfo || skip 'this CPU has no AVX'
	start vector_tail
	trace vector_tail -s calls --range leaves
	check trace vector_tail '($truth[0].wrong | equals(0)),
		(rows("range") | [sum(.calls), sum(.untimed)] | equals([$truth[0].calls, $truth[0].calls]))'
}
