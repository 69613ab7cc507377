#!/usr/bin/env bats
# Jobs on the rows of the node's counters, and --only-with-job, with a made-up cgroup tree.
# shellcheck disable=SC2016,SC2154 # jq expands the filters; helpers.bash sets the variables

load helpers

STEPD=cgroups/system.slice/slurmstepd.scope

# A prefix that runs a command for which the folder "cgroups" is the only hierarchy.
IN_LAB=(unshare -m sh -c 'mount --bind mountinfo /proc/$$/mountinfo && exec "$@"' sh)

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	mkdir -p $STEPD/system
	touch cgroups/cgroup.controllers
	echo 'populated 1' >$STEPD/system/cgroup.events
	echo "1 1 0:1 / $PWD/cgroups rw - cgroup2 cgroup2 rw" >mountinfo
}

@test "a run from cron without a job leaves nothing, and succeeds" {
	local record=("${IN_LAB[@]}" "$STEPSCOPE" record -s host -d 50ms --only-with-job -o)
	"${record[@]}" new.jsonl 2>trace.err
	[[ ! -e new.jsonl ]]
	same "$(tail -n +2 trace.err)" 'stepscope: no job ran, so nothing was recorded'
	same "$("${record[@]}" -)" ''
	echo earlier >old.jsonl
	"${record[@]}" old.jsonl
	same "$(<old.jsonl)" earlier

	mkdir $STEPD/job_7
	echo 'populated 1' >$STEPD/job_7/cgroup.events
	"${record[@]}" old.jsonl
	check old - '(.[0].kind | equals("header")), (rows("cpu") | map(.job) | unique | equals(["7"]))'
	refused 2 'add gpu, host or rdma' "$STEPSCOPE" record -s ioctl --only-with-job -p $$
}

@test "the daemon pauses between jobs, and no row spans a pause" {
	local daemon=("${IN_LAB[@]}" "$STEPSCOPE" daemon -s host -i 50ms)
	spawn always "${IN_LAB[@]}" "$STEPSCOPE" record -s host -i 50ms -o always.jsonl
	spawn gated "${daemon[@]}" --only-with-job -o gated.jsonl
	await_line always 'stepscope: tracing'
	await_line gated 'stepscope: tracing'
	await_row always '.kind == "cpu"'
	mkdir $STEPD/job_7
	rmdir $STEPD/job_7
	await_row gated '.job == "7"'
	await_row always '.job == "7"'
	sleep 0.3
	mkdir $STEPD/job_8
	echo 'populated 1' >$STEPD/job_8/cgroup.events
	await_row gated '.job == "8"'
	await_row always '.job == "8"'
	detach always gated

	check always - 'rows("cpu") | map(.job) | unique | equals([null, "7", "8"])'
	check gated - '(rows("cpu") | map(.job) | unique | equals(["7", "8"])),
		(rows("cpu") | map(select(.job == "7").timestamp) | unique | length | equals(1))'
	# Job 8's first row begins after job 7's only row has ended.
	check gated - 'def seconds: .timestamp | (.[:19] + "Z" | fromdate) + ("0" + .[19:-1] | tonumber);
		rows("cpu") | (.[0] | seconds) as $paused | map(select(.job == "8"))[0]
		| seconds - .interval_ns / 1e9 > $paused - 0.001'
}
