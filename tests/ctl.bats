#!/usr/bin/env bats
# On-demand traces, through a daemon whose socket lies in the test's own folder.
# shellcheck disable=SC2016,SC2154 # jq expands the filters; helpers.bash sets the variables

load helpers

NOBODY=(setpriv --reuid 65534 --regid 65534 --clear-groups)
# It needs no BPF, so it starts at once.
CHEAP=(-s host)

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	chmod 777 .
	export STATE_DIRECTORY=$PWD/state
	unset SUDO_UID SUDO_GID
	CTL=("$STEPSCOPE" ctl --socket "$PWD/control")
	DAEMON=(daemon --socket control -s host)
}

# serve [OPTION...]: starts the daemon.
serve() {
	spawn daemon "$STEPSCOPE" "${DAEMON[@]}" "$@"
	await_line daemon 'stepscope: tracing'
}

ctl() {
	timeout "$PATIENCE" "${CTL[@]}" "$@" 2>ctl.err || fail "status $?:" "$(<ctl.err)"
}

# listed FILTER
listed() {
	ctl status --json | jq -r "$1" | paste -sd ' '
}

# misbehave WAY [PREFIX...]
misbehave() {
	spawn client "${@:2}" /usr/bin/python3 -c "$(<"$TESTS/ctl_client.py")" control "$1"
}

ended_by() {
	same "$(tail -n 1 "$1" | jq -r .reason)" "$2"
}

@test "two traces of one job run at once, each with its own window, kinds, interval and path" {
	serve
	start steps 20 1000
	local job=(-p "${pid[steps]}" --step begin_step --launch launch_kernel)
	mkdir elsewhere
	same "$(cd elsewhere && ctl start "${job[@]}" -i 50ms -o ../whole.jsonl)" "1 $PWD/whole.jsonl"
	spawn waiter "${CTL[@]}" start "${job[@]}" --wait -s calls,ioctl --start-step 5 --steps 3 \
		--kinds step -o window.jsonl
	await_line waiter 'stepscope: tracing'
	same "$(listed '.state, .target')" "running PID ${pid[steps]} running PID ${pid[steps]}"
	play steps
	reap waiter
	same "$(<waiter.out)" "2 $PWD/window.jsonl"
	contains waiter.err '^Lost +none'
	same "$(ctl stop 1)" "1 $PWD/whole.jsonl"
	contains ctl.err '^Lost +none'
	finish steps

	check whole steps 'steps_are_numbered(20), steps_hold_their_work($truth),
		(rows("header")[0].interval_ns | equals(50000000))'
	check window - '([rows("step")[].step] | equals([5, 6, 7])),
		([.[].kind] - ["blind", "loss"] | unique | equals(["end", "header", "node", "note", "process", "step"]))'
	check_schema whole.jsonl window.jsonl
	ended_by whole.jsonl signal
	ctl status >status.out
	contains status.out "^ +2 +ended +0 +[-0-9T:]{19} +PID [0-9]+ +$PWD/window.jsonl$"
}

@test "--kinds keeps the rows that the chosen ones refer to, and the report says so" {
	record -s memory,calls --step begin_step --kinds first_touch -- "$WORKLOADS/steps" 3 0
	check trace - '([.[].kind] | unique | (. - ["blind", "loss"]) |
			equals(["end", "first_touch", "header", "node", "note", "process", "region", "site"])),
		([rows("first_touch")[].region | values] - [rows("region")[].region] | equals([]))'
	"$STEPSCOPE" report trace.jsonl >report.out
	contains report.out '^Note +record: by --kinds'
}

@test "wrong usage is the client's to report, and needs no daemon" {
	refused 2 'give start, stop or status' "${CTL[@]}"
	refused 2 "'go' is not start" "${CTL[@]}" go
	refused 2 "no target.*stepscope ctl start --help" "${CTL[@]}" start -o precious
	refused 2 '-d takes a duration' "${CTL[@]}" start "${CHEAP[@]}" -d soon
	refused 2 "'stpe' is not a kind of row.* step," "${CTL[@]}" start "${CHEAP[@]}" --kinds stpe
	refused 2 'runs no command' "${CTL[@]}" start -- true
	refused 2 'standard output' "${CTL[@]}" start "${CHEAP[@]}" -o -
	refused 2 "give a trace's number" "${CTL[@]}" stop
	refused 2 "'0' is not a trace's number" "${CTL[@]}" stop 0
	refused 2 "unexpected argument '2'" "${CTL[@]}" stop 1 2
	refused 1 'no daemon answers' "${CTL[@]}" status
}

@test "a trace that cannot begin gives record's own error, and status keeps it" {
	serve
	refused 1 'no process has PID 2147483647' "${CTL[@]}" start -p 2147483647 -o precious
	refused 1 'folder that exists' "${CTL[@]}" start "${CHEAP[@]}" -o missing/file
	refused 1 'not a regular file' "${CTL[@]}" start "${CHEAP[@]}" -o .
	refused 1 'there is no trace 7' "${CTL[@]}" stop 7
	refused 1 'another PID namespace' unshare -pf --mount-proc "${CTL[@]}" start -p 2147483647
	same "$(listed '.state, .exit_status, .error[:18]')" 'failed 1 no process has PID'
}

@test "a daemon without the privileges to trace says so" {
	spawn daemon setpriv --bounding-set -sys_admin "$STEPSCOPE" "${DAEMON[@]}"
	await_line daemon 'stepscope: tracing'
	refused 1 'lacks CAP_SYS_ADMIN' "${CTL[@]}" start -p 2147483647 -o precious
}

@test "no two traces share a file, under any name, and eight is the limit" {
	chmod 755 .
	serve -o own.jsonl
	ctl start "${CHEAP[@]}" -o '100%% %h.jsonl'
	ln -s "100% $HOSTNAME.jsonl" symbolic
	ln "100% $HOSTNAME.jsonl" hard
	refused 1 'trace 1 is writing' "${CTL[@]}" start "${CHEAP[@]}" -o symbolic
	refused 1 'is writing' "${CTL[@]}" start "${CHEAP[@]}" -o hard
	refused 1 'is writing' "${CTL[@]}" start "${CHEAP[@]}" -o own.jsonl
	for _ in {1..7}; do ctl start "${CHEAP[@]}"; done
	refused 1 '8 traces are running' "${CTL[@]}" start "${CHEAP[@]}" -o precious
	same "$(ctl stop all | wc -l)" 8
	same "$(cat trace-*.jsonl hard | jq -r 'select(.kind == "end").reason' | uniq -c | xargs)" '8 signal'
	ctl start "${CHEAP[@]}" -o symbolic --wait -d 10ms
	ended_by hard duration
}

@test "only the latest traces are remembered" {
	serve
	for _ in {1..40}; do run "${CTL[@]}" start -p 2147483647; done
	same "$(listed .trace)" "$(echo {9..40})"
}

@test "a recording belongs to who ran sudo for ctl, not for the daemon" {
	SUDO_UID=1234 SUDO_GID=1234 serve
	SUDO_UID=65534 SUDO_GID=65533 ctl start "${CHEAP[@]}" -o theirs
	ctl start "${CHEAP[@]}"
	same "$(stat -c '%u:%g %a' theirs state/trace-*-2.jsonl | xargs)" '65534:65533 600 0:0 600'
}

@test "under the unit's capabilities, traces go to a user's private folder, or the daemon's own" {
	local capabilities
	capabilities=$(sed -n 's/^CapabilityBoundingSet=//p' "$TESTS/../deploy/stepscope.service" | xargs)
	capabilities=${capabilities//CAP_/+}
	install -d -m 700 -o 65534 home
	mkdir logs
	spawn daemon setpriv --bounding-set "-all,$(tr ' A-Z' ',a-z' <<<"$capabilities")" "$STEPSCOPE" "${DAEMON[@]}" -o logs/
	await_line daemon 'stepscope: tracing'
	(cd home && SUDO_UID=65534 SUDO_GID=65534 ctl start "${CHEAP[@]}" --wait -d 10ms -o mine)
	same "$(stat -c %u home/mine)" 65534
	ctl start "${CHEAP[@]}" --wait -d 10ms
	ended_by logs/trace-*-2.jsonl duration
}

@test "-o is the client's path where the daemon sees other mounts" {
	mkdir private
	spawn daemon unshare -m sh -c 'mount -t tmpfs -o ro none private && exec "$@"' - \
		"$STEPSCOPE" "${DAEMON[@]}"
	await_line daemon 'stepscope: tracing'
	ctl start "${CHEAP[@]}" --wait -d 10ms -o "$PWD/private/trace"
	ended_by private/trace duration
}

@test "a full disk fails the trace, and the daemon goes on" {
	mkdir full
	serve
	refused 1 "$PWD/full/trace: No space left" unshare -m sh -c 'mount -t tmpfs -o size=4k none full &&
		head -c 4096 /dev/zero >full/filler && exec "$@"' - \
		"${CTL[@]}" start "${CHEAP[@]}" -o full/trace
	ctl start "${CHEAP[@]}" --wait -d 10ms
}

@test "the daemon runs its own program after an upgrade has replaced the file" {
	cp "$STEPSCOPE" installed
	STEPSCOPE=./installed serve
	rm installed
	cp /bin/false installed
	ctl start "${CHEAP[@]}"
	same "$(<"/proc/$(listed .pid)/comm")" stepscope
}

@test "a killed client leaves its trace running, and a killed trace is reported" {
	serve
	spawn first "${CTL[@]}" start "${CHEAP[@]}" --wait -o first.jsonl
	await_line first 'stepscope: tracing'
	kill -KILL "${pid[first]}"
	reap first 137
	spawn second "${CTL[@]}" start "${CHEAP[@]}" --wait
	await_line second 'stepscope: tracing'
	kill -KILL "$(listed 'select(.trace == 2).pid')"
	reap second 1
	contains second.err 'trace 2 was killed by signal 9'
	same "$(listed '.state, .signal')" 'running null failed 9'
}

@test "stop ends a trace that was suspended, and answers again afterwards" {
	serve
	ctl start "${CHEAP[@]}" -o trace.jsonl
	kill -STOP "$(listed .pid)"
	same "$(ctl stop 1 --json | jq -c '[.state, .exit_status]')" '["ended",0]'
	ended_by trace.jsonl signal
	same "$(ctl stop 1)" "1 $PWD/trace.jsonl"
	contains ctl.err '^Summary'
}

@test "a request that a suspended daemon does not take is withdrawn" {
	serve
	kill -STOP "${pid[daemon]}"
	refused 1 'did not take the request' "${CTL[@]}" start --timeout 50ms "${CHEAP[@]}" -o precious
	kill -CONT "${pid[daemon]}"
	same "$(ctl start --timeout 2m "${CHEAP[@]}" -o trace.jsonl) $(listed .trace)" "1 $PWD/trace.jsonl 1"
}

@test "a daemon that stops ends its traces in good order, answers who waits, and removes its socket" {
	serve
	spawn waiter "${CTL[@]}" start "${CHEAP[@]}" --wait -o trace.jsonl
	await_line waiter 'stepscope: tracing'
	detach daemon
	ended_by trace.jsonl signal
	reap waiter
	[[ ! -e control ]]
}

@test "traces do not outlive a killed daemon, whose socket the next one replaces" {
	serve
	spawn waiter "${CTL[@]}" start "${CHEAP[@]}" --wait -o trace.jsonl
	await_line waiter 'stepscope: tracing'
	kill -KILL "${pid[daemon]}"
	reap daemon 137
	reap waiter 1
	contains waiter.err 'the daemon hung up'
	await_row trace '.kind == "end"'
	[[ -S control ]]
	serve
	ctl status
}

@test "a live socket and other files are never removed" {
	serve
	refused 1 'another daemon listens' "$STEPSCOPE" "${DAEMON[@]}" -o precious
	ctl status
	refused 1 'is not a socket' "$STEPSCOPE" daemon -s host --socket precious
	refused 1 'File name too long' "$STEPSCOPE" daemon -s host --socket "$(printf %0108d 0)"
	mv precious control
	detach daemon
	same "$(<control)" 'an earlier recording'
}

@test "the default socket is root's alone; another user's daemon goes on without it" {
	local own_run=(unshare -m sh -c 'mount --bind run /run && exec "$@"' -)
	mkdir -m 777 run
	spawn daemon "${own_run[@]}" "${NOBODY[@]}" /proc/self/fd/7 daemon -s host 7<"$STEPSCOPE"
	await_line daemon 'stepscope: tracing'
	same "$(ls run)" ''
	detach daemon
	spawn daemon "${own_run[@]}" "$STEPSCOPE" daemon -s host
	await_line daemon 'stepscope: tracing'
	same "$(stat -c '%F %a' run/stepscope/control)" 'socket 600'
	"${own_run[@]}" "$STEPSCOPE" ctl status
}

@test "other users are refused, also where the socket's mode admits them, and cannot crowd root out" {
	local theirs=("${NOBODY[@]}" /proc/self/fd/7 ctl --socket control)
	serve
	ctl start "${CHEAP[@]}"
	for mode in 600 666; do
		chmod $mode control
		refused 1 'only root' "${theirs[@]}" start "${CHEAP[@]}" 7<"$STEPSCOPE"
		refused 1 'only root' "${theirs[@]}" stop all 7<"$STEPSCOPE"
		refused 1 'only root' "${theirs[@]}" status 7<"$STEPSCOPE"
	done
	misbehave crowd "${NOBODY[@]}"
	await_line client 'waiting: ready'
	contains client.out 'only root'
	same "$(listed .state)" running
}

@test "ctl tells nothing to a listener that is not root" {
	misbehave listen "${NOBODY[@]}"
	await_line client 'waiting: ready'
	refused 1 'is not root' "${CTL[@]}" start "${CHEAP[@]}"
	reap client
	same "$(<client.out)" 0
}

@test "garbage, a flood, a crowd and silent or slow clients each get an answer" {
	serve
	misbehave garbage
	reap client
	same "$(jq -r '.error // "done" | split(";")[0] | ltrimstr("the request ")' client.out)" \
		"is not in this daemon's protocol
is not in this daemon's protocol
is cut short
has the wrong number of arguments
is too long
done"
	misbehave crowd
	await_line client 'waiting: ready'
	contains client.out 'too many clients'
	finish client
	misbehave slow
	await_line client 'waiting: ready'
	ctl start "${CHEAP[@]}" --wait -d 10ms
	finish client
	same "$(grep -c 'came too slowly' client.out)" 2
}
