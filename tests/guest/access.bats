#!/usr/bin/env bats
# The access matrix against a workload whose threads use memory on known nodes, from known lines.
#
# further guest: -k 6.1
# guest: -k 6.12
# shellcheck disable=SC2016,SC2154 # jq expands the filters; helpers.bash sets the variables

load ../helpers
load pmu

BALANCING=/proc/sys/kernel/numa_balancing
SCANS=/sys/kernel/debug/sched/numa_balancing

has_events() {
	same "$(find "/proc/${pid[pmu]}/fd" -lname '*perf_event*' | wc -l)" "$1"
}

setup_file() {
	setup
	mountpoint -q /sys/kernel/debug || mount -t debugfs debugfs /sys/kernel/debug
	echo madvise >/sys/kernel/mm/transparent_hugepage/enabled

	echo 0 >$BALANCING
	start accesses faults
	echo 1 >$BALANCING
	attach_both -p "${pid[accesses]}" -s memory,stacks,access
	# So that only the workload takes hinting faults, and soon.
	kill -STOP "${pid[fentry]}" "${pid[tracepoint]}"
	echo 0 >$SCANS/scan_delay_ms
	echo 50 >$SCANS/scan_period_min_ms
	echo 50 >$SCANS/scan_period_max_ms
	open_gate accesses
	await_line accesses 'waiting: hidden'
	# Hidden pages still fault, but none is hidden again.
	echo 0 >$BALANCING
	play accesses
	kill -CONT "${pid[fentry]}" "${pid[tracepoint]}"
	detach fentry tracepoint
	finish accesses
	mv accesses.out faults.out

	describe_pmu cpu_atom 0
	describe_pmu cpu_core 1
	echo event=0x1,umask=0x2 >"$PMUS/cpu_core/events/mem-loads-aux"
	start accesses samples
	attach pmu -p "${pid[accesses]}" -s memory,stacks,access --access pmu -i 100ms
	# A CPU's events stop for good when it goes offline, so its samples are those of new ones.
	echo 0 >/sys/devices/system/cpu/cpu1/online
	eventually has_events 1
	echo 1 >/sys/devices/system/cpu/cpu1/online
	eventually has_events 3
	spawn bystander "$WORKLOADS/accesses" samples
	await_line bystander 'waiting: ready'
	play bystander
	finish bystander
	play accesses
	detach pmu
	finish accesses
	mv accesses.out samples.out
	hide_pmus
}

# For each use, the access rows of its region as ., and the workload's own account as $use.
EACH_USE='. as $rows | $truth | map(select(.name)) | (length | equals(4)), (.[] as $use | $rows
	| within(of($use.pid) | regions_at($use.start)[0]; "access")'
PLACES="$EACH_USE"' | [(map([.tid, .cpu_node, .page_node]) | unique), sum(.samples)]
	| equals([[[$use.tid, $use.cpu_node, $use.page_node]], $use.samples]))'
LINES="$EACH_USE"' | map(.site as $site | $rows | rows("site")[] | select(.site == $site)
	| [(.file | sub(".*/"; "")), .line]) | unique | equals([["accesses.c", $use.line]]))'

@test "each hinting fault has its thread, its region, and the node that the page lay on" {
	check_both faults "$PLACES"
	check_both - 'lossless, (rows("access") | map(.method) | unique | equals(["hinting_faults"]))'
	check fentry - 'source("access").method | equals("hinting faults (fentry)")'
	check tracepoint - 'source("access").method | equals("hinting faults (tracepoint)")'
}

@test "each hinting fault has its line" {
	check_both faults "$LINES"
}

@test "the kernel's count of hinting faults lies between those of the reads and of the whole trace" {
	check fentry faults '(rows("access") | sum(.samples)) as $all
		| $truth | last.hint_faults | between($truth | sum(.samples // 0); $all)'
}

@test "a fault on a page that the job has protected is no sample" {
	check_both faults '. as $rows | regions_at($truth | last.guarded) as $guarded
		| $rows | rows("access") | map(select(.region == ($guarded[0].region // -1))) | equals([])'
}

@test "a PMU's samples have their thread, region and nodes, in new threads and children alone" {
	check pmu samples "$PLACES"
	check pmu samples 'rows("access") | (map(.pid) | unique | equals($truth | map(.pid) | unique)),
		(map(.method) | unique | equals(["pmu"]))'
	check_schema pmu.jsonl
}

@test "a PMU's samples have their line" {
	check pmu samples "$LINES"
}

@test "the summary has a matrix for each method" {
	"$STEPSCOPE" report -f json fentry.jsonl pmu.jsonl >both.json
	local expected='rows("access") | [.[0].method, sum(.samples),
		sum(select(.cpu_node != .page_node).samples)]' name
	for name in fentry pmu; do
		jq -cs -L "$TESTS/jq" "include \"recording\"; $expected" $name.jsonl
	done >sums
	same "$(jq -c '.accesses[] | [.method, .samples, .remote_samples]' both.json)" "$(<sums)"
	contains fentry.err '^Accesses +[0-9.]+% remote, of 1,[0-9]{3} samples by NUMA hinting faults'
	contains fentry.err '^    accesses\.c:[0-9]+ read_down +~?772 +100%$'
}

@test "with balancing off, it says how to get a method" {
	record -s ioctl,access -- true
	check trace - 'source("access").off | matches("sysctl kernel.numa_balancing=1.*PEBS or IBS")'
	contains <(tr -s ' \n' ' ' <trace.err) 'NUMA balancing is off'
	describe_pmu cpu 0-1
	record -s ioctl,access -- true
	hide_pmus
	check trace - 'source("access").off | matches("--access pmu samples with the PMU")'
	same "$(<$BALANCING)" 0
}

@test "a PMU that refuses costs only this source" {
	describe_pmu cpu 0-1 event=0x3,umask=0x3f
	record -s ioctl,access --access pmu -- true
	hide_pmus
	contains trace.err "^stepscope: the access source is off: the kernel refused the PMU's"
	check trace - 'source("ioctl").method | equals("fentry")'
}
