#!/usr/bin/env bats
# --start-at, and the recipes of docs/launching.md that need no guest, on one MPI job.
# shellcheck disable=SC2016,SC2154 # jq and sh expand their scripts; the helpers set the variables

load helpers
load fabric
load lockstep
load recipes

LEAN='-s calls --step advance'
MICROSECONDS='def us: (.[:19] + "Z" | fromdate) * 1e6 + (.[20:26] | tonumber);'

# beside_job RECIPE: in the job's namespaces, where pgrep finds only it and mpirun only a loopback.
beside_job() {
	mkdir "$1"
	follow_recipe "$1" nsenter -t "${rank_pid[0]}" --pid --mount --net --wd="$PWD" env RUN="$PWD/$1"
}

follow_recipes() {
	prepare_recipes
	echo "$OPTIONS" >page.options
	# Each "host" has its own name, and two of the ranks.
	stand_in ssh 'host=$1; shift; exec unshare --uts sh -c "hostname $host; pgrep() {
		env pgrep \"\$@\" | $([ $host = gpu1 ] && echo head || echo tail) -n 2; }; $*"'
	stand_in mpirun 'exec mpirun.openmpi --allow-run-as-root --mca plm isolated "$@"'
	stand_in mpiexec 'exec mpiexec.mpich -launcher fork "$@"'
	echo localhost >hosts
	mkdir local
	export PROGRAM=lockstep HOSTFILE=hosts HOSTS='gpu[1-2]' LOCAL=$PWD/local
	OPTIONS="--start-at @$(date -d '+1 second' +%s.%N) $LEAN --steps 5"
	local name
	for name in mpirun hydra pdsh; do beside_job $name; done
	for name in mpirun hydra pdsh; do reap $name; done
}

# A busy machine needs longer to attach, and then gets another try with more time.
record_window() {
	local lead
	for lead in 1 4 16 64; do
		START=$(date -d "+$lead seconds" +%s.%6N)
		# shellcheck disable=SC2086 # LEAN is several words
		"$STEPSCOPE" record -p "${pid[job]}" $LEAN -s +host --start-at "@$START" -d 600ms -i 200ms \
			-o window.jsonl 2>window.err || true
		! grep -qE 'begins late|window ended' window.err && break
	done
	export START_US=${START/./}
}

teardown() {
	fabric_stop
	((${#pid[@]} == 0)) || kill -KILL "${pid[@]}" 2>/dev/null || true
}

setup_file() {
	setup
	lockstep
	release
	spawn late "$STEPSCOPE" record -s host --start-at "$(date -d '-1 hour' -Ins | tr , .)" \
		-d 1h3s -o late.jsonl
	record_window
	follow_recipes
	end_lockstep
	reap late
}

@test "nothing counts before the time, and the header, the intervals and -d go by it" {
	contains window.err '^stepscope: waiting until 20.*Z, in [0-9.]+ s, to trace PID'
	check window job "$MICROSECONDS"'(env.START_US | tonumber) as $start
		| (first.timestamp | us | equals($start)),
		(last | .reason == "duration" and (.timestamp | us) >= $start + 600000),
		(rows("memory") | map(.timestamp | us) | first >= $start + 200000),
		($truth | any(.left_us < $start - 200000)),
		(rows("step") | group_by(.pid) | (length | equals(4)), (.[] | .[0].pid as $pid
			| length <= ($truth | map(select(.rank == 0 and .left_us >= $start)) | length),
			(map(.start_ns) | min >= 0)))'
}

@test "a time that has passed starts at once, says so, and keeps the common end" {
	check late - '(rows("note")[] | select(.source == "record").message
			| matches("60.0 min ago, so this window begins late")),
		(last.reason | equals("duration"))'
}

@test "a window that is over, a bad time, a command and the daemon are refused" {
	local record=("$STEPSCOPE" record -o precious)
	refused 1 'the window ended at 2020-01-01T00:00:30.000Z' \
		"${record[@]}" -s host --start-at 2020-01-01T01:00:00+01:00 -d 30s
	refused 2 "--start-at takes a time .* not 'noon'" "${record[@]}" -s host --start-at noon
	refused 2 'would hold the command back' "${record[@]}" --start-at +1s -- true
	refused 2 "give --start-at to 'ctl start'" "$STEPSCOPE" daemon --socket control --start-at +1s
}

@test "a signal or the target's end ends the wait, and a long wait has no probes" {
	echo 'an earlier recording' >precious
	spawn target cat
	local lead
	for lead in 1h 19s; do
		spawn "wait$lead" "$STEPSCOPE" record -s ioctl -p "${pid[target]}" --start-at +$lead -o new$lead
		await_line "wait$lead" 'stepscope: waiting until'
	done
	same "$(find "/proc/${pid[wait1h]}/fd" -lname '*bpf*')" ''
	[[ $(find "/proc/${pid[wait19s]}/fd" -lname '*bpf*') ]]
	spawn stopped "$STEPSCOPE" record -s host --start-at +1h -o precious
	await_line stopped 'stepscope: waiting until'
	detach stopped
	contains stopped.err 'stopped before the start, so nothing was recorded'
	same "$(<precious)" 'an earlier recording'

	kill "${pid[target]}"
	reap target 143
	for lead in 1h 19s; do
		reap "wait$lead"
		contains "wait$lead.err" 'the target ended before the start'
		[[ ! -e new$lead ]]
	done
}

@test "ctl start returns while its trace waits, and a time of day is the client's" {
	local ctl=("$STEPSCOPE" ctl --socket control) when
	when=$(date -d '+1 hour' +%s)
	spawn daemon env TZ=UTC0 "$STEPSCOPE" daemon --socket control -s host
	await_line daemon 'stepscope: tracing'
	TZ=EAST-5 timeout "$PATIENCE" "${ctl[@]}" start -s host -o later.jsonl \
		--start-at "$(TZ=EAST-5 date -d "@$when" +%T)"
	same "$("${ctl[@]}" status --json | jq -r '.state + " " + .start_at')" \
		"waiting $(date -ud "@$when" +%FT%T.%NZ)"
	same "$("${ctl[@]}" stop 1 --json | jq -r .state)" ended
	[[ ! -e later.jsonl ]]
	detach daemon
}

@test "the page's options are ones that record takes" {
	# shellcheck disable=SC2046 # they are several words
	spawn page "$STEPSCOPE" record -s host $(<page.options)
	await_line page 'stepscope: waiting until'
	detach page
}

# has_ranks RECORDING RANKS: five steps of each of them, which have the job's own numbers.
has_ranks() {
	check "$1" job '(rows("process") | map([.rank, .pid, .world_size]) | sort
			| equals($truth | map(select(IN(.rank; '"$2"')) | [.rank, .pid, 4]) | unique)),
		(rows("step") | group_by(.rank) | map([.[0].rank, length]) | equals(['"$2"' | [., 5]]))'
}

@test "under either mpirun, rows have the job's ranks and not stepscope's own" {
	has_ranks "mpirun/$HOSTNAME" 'range(4)'
	has_ranks "hydra/$HOSTNAME" 'range(4)'
}

@test "pdsh leaves a file of each host, and one report has them all" {
	has_ranks pdsh/gpu1 '(0, 1)'
	has_ranks pdsh/gpu2 '(2, 3)'
	RUN=pdsh follow_recipe report
	reap report
	contains report.out '2 recordings on 2 hosts, .* 4 processes'
}

@test "the fabric is polled from the time on" {
	fabric_start
	prepare_recipes
	stand_in sudo 'exec "$FABRIC/run" "$@"'
	OPTIONS='--start-at +300ms -i 200ms'
	follow_recipe fabric
	await_line fabric 'stepscope: tracing'
	await_row run1/fabric '.kind == "port"'
	kill "$(pgrep -P "${pid[fabric]}")"
	reap fabric
	check run1/fabric - "$MICROSECONDS"'(first.timestamp | us) as $start | rows("port")
		| (map([.device, .port]) | unique | length | equals(160)),
		(map((.timestamp | us) - .interval_ns / 1000 - $start) | min >= -1)'
}
