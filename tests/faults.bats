#!/usr/bin/env bats
# When the disk, the reader, the target or stepscope itself fails, the job is unharmed and what was
# written stays readable. losses.bats overflows the ring, and guest/activity.bats changes the machine.
# shellcheck disable=SC2016,SC2154 # jq expands the filters; the helpers set the variables

load helpers
load probed

PROBES=(--step begin_step --launch launch_kernel -s calls)
# It is slow to load, so only the tests that add up every unit have it.
EVERY_UNIT=(-s '+memory,+ioctl,-stacks')

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

# opens NAME: each line is whole, and report takes them.
opens() {
	jq empty "$1.jsonl"
	"$STEPSCOPE" report "$1.jsonl" >report.out 2>report.err || fail "$(<report.err)"
}

# is_unharmed STEPS: the steps workload has no probe left in it, and ends well with all its work.
is_unharmed() {
	is_intact "${pid[steps]}"
	finish steps
	same "$(wc -l <steps.out)" "$1"
}

# pipe_from NAME VERB OPTION...: the tracer writes to a pipe, whose other end is $reader.
pipe_from() {
	mkfifo "$1.pipe"
	spawn "$1" sh -c 'exec "$@" >"$0"' "$1.pipe" "$STEPSCOPE" "${@:2}" -o -
	exec {reader}<"$1.pipe"
	await_line "$1" 'stepscope: tracing'
}

is_stalled() {
	grep -q pipe_write /proc/"${pid[$1]}"/task/*/wchan
}

@test "a full disk ends the trace with whole lines, and the command runs on" {
	mkdir disk
	spawn trace unshare -m sh -c 'mount -t tmpfs -o size=32k tmpfs disk && "$@"; echo "status $?" >&2
		cp disk/trace.jsonl .' sh "$STEPSCOPE" record -o disk/trace.jsonl -i 10ms "${PROBES[@]}" -- "$WORKLOADS/steps" 300 0
	open_gate trace
	await_line trace 'stepscope: cannot write disk/trace.jsonl: No space left'
	finish trace
	contains trace.err '^status 125$'
	same "$(grep -c 'cannot write' trace.err) $(wc -l <trace.out)" '1 300'
	opens trace
	contains <(cat report.out report.err) 'no end row|cut short'
}

@test "a closed pipe ends record and the daemon in one line, and takes their probes off" {
	start steps 100 0
	pipe_from trace record -p "${pid[steps]}" -i 10ms "${PROBES[@]}"
	head -n 1 <&"$reader" >trace.jsonl
	exec {reader}<&-
	pipe_from daemon daemon --socket control -p "${pid[steps]}" -i 10ms "${PROBES[@]}" -s +host
	head -n 1 <&"$reader" >daemon.jsonl
	exec {reader}<&-
	play steps
	for name in trace daemon; do
		reap $name 1
		same "$(grep -c 'standard output: Broken pipe; its reader has gone' $name.err)" 1
		opens $name
	done
	is_unharmed 100
}

@test "a stalled reader holds up neither the job, a writer of its files, a signal nor ctl, and loses nothing" {
	local early
	cp "$WORKLOADS/steps" "$WORKLOADS/libpart.so" .
	spawn steps ./steps 400 0
	await_line steps 'waiting: ready'
	script job open ./libpart.so gate ready
	pipe_from trace record -p "${pid[steps]},${pid[job]}" -i 10ms "${PROBES[@]}" "${EVERY_UNIT[@]}" \
		--launch part_work
	early=$reader
	pipe_from daemon daemon --socket control -p "${pid[steps]}" -i 10ms "${PROBES[@]}" --max-overhead off
	play steps
	eventually is_stalled trace
	eventually is_stalled daemon
	# The kernel breaks a lease that is not given up after 45 s.
	timeout 40 sh -c ': >>libpart.so'
	"$STEPSCOPE" ctl --socket control status
	kill -TERM "${pid[trace]}" "${pid[daemon]}"
	await_line trace 'stepscope: detached; waiting for the reader'
	await_line daemon 'stepscope: detached; waiting for the reader'
	is_unharmed 400
	cat <&"$early" >trace.jsonl
	reap trace
	opens trace
	check trace steps 'lossless, totals_agree($truth), units_add_up($truth)'

	# A second signal gives up on the reader.
	kill -TERM "${pid[daemon]}"
	reap daemon 143
	cat <&"$reader" >daemon.jsonl
	opens daemon
}

@test "a writer of a probed file continues a stopped tracer, and the probes come off first" {
	cp "$WORKLOADS/libpart.so" .
	script job open ./libpart.so gate ready
	attach trace -p "${pid[job]}" -s calls --launch part_work
	is_patched "${pid[job]}"
	kill -STOP "${pid[trace]}"
	eventually contains "/proc/${pid[trace]}/status" '^State:.T'
	same "$(timeout 40 sh -c 'exec 5>>libpart.so; "$@"' - "$WORKLOADS/patched" "${pid[job]}")" 0
	detach trace
	opens trace
}

@test "a reader that is far behind makes the trace wait, which a signal ends" {
	start ioctls /dev/null 0x4200 120000
	pipe_from trace record -p "${pid[ioctls]}" -i 10ms -s ioctl --events --ring-size 32M
	play ioctls
	await_line trace 'stepscope: the reader of standard output is 16 MiB behind'
	kill -INT "${pid[trace]}"
	await_line trace 'stepscope: detached; waiting for the reader'
	finish ioctls
	cat <&"$reader" >all.jsonl
	reap trace
	grep -v '"kind":"event"' all.jsonl >trace.jsonl
	same "$(grep -c '"kind":"event"' all.jsonl)" 120000
	check trace - 'lossless, (rows("ioctl") | sum(.calls) | equals(120000))'
}

@test "a job runs to its end while record and the daemon are stopped, and both add up" {
	start steps 400 0
	spawn daemon "$STEPSCOPE" daemon --socket control -o daemon.jsonl -p "${pid[steps]}" \
		"${PROBES[@]}" "${EVERY_UNIT[@]}" --max-overhead off --ring-size 4K
	attach trace -p "${pid[steps]}" "${PROBES[@]}"
	await_line daemon 'stepscope: tracing'
	kill -STOP "${pid[trace]}" "${pid[daemon]}"
	opens trace
	opens daemon
	play steps
	kill -CONT "${pid[daemon]}"
	detach daemon
	finish steps
	kill -CONT "${pid[trace]}"
	reap trace
	opens trace
	opens daemon
	check trace steps 'lossless, steps_are_numbered(400)'
	check daemon steps 'nothing_unaccounted($truth)'
}

@test "a target that dies during the attach gives a whole recording, or one line and no file" {
	local share status
	start steps 1 0
	seed_moments -p "${pid[steps]}" "${PROBES[@]}"
	kill -KILL "${pid[steps]}"
	reap steps 137
	reap trace
	for share in ${SHARES-10 40 70}; do
		start steps 1 0
		spawn trace "$STEPSCOPE" record -o trace.jsonl -p "${pid[steps]}" "${PROBES[@]}"
		sleep "$((span * share / 100))e-6"
		kill -KILL "${pid[steps]}"
		reap steps 137
		timeout "$PATIENCE" cat <&"${stderr_of[trace]}" >trace.err
		status=0
		[[ -e trace.jsonl ]] || status=1
		reap trace $status
		if ((status)); then
			same "$(wc -l <trace.err)" 1
			contains trace.err 'no process|has ended|has exited'
		else
			opens trace
			check trace - 'lossless, (rows("end") | map(.reason) | equals(["target_exited"]))'
		fi
	done
}

@test "two stepscopes count one job alike, also when a third leaves, and never share a file" {
	start steps 200 0
	for name in first second; do
		spawn $name "$STEPSCOPE" record -o $name.jsonl -p "${pid[steps]}" "${PROBES[@]}" "${EVERY_UNIT[@]}"
	done
	spawn third "$STEPSCOPE" record -p "${pid[steps]}" "${PROBES[@]}"
	for name in first second third; do await_line $name 'stepscope: tracing'; done
	refused 1 'another trace is writing' "$STEPSCOPE" record -o first.jsonl -p "${pid[steps]}"
	detach third
	play steps
	detach first second
	is_unharmed 200
	for name in first second; do
		opens $name
		check $name steps 'lossless, steps_are_numbered(200), totals_agree($truth)'
	done
}
