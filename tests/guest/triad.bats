#!/usr/bin/env bats
# The report on an OpenMP triad whose two threads run on two nodes.
#
# guest: -k 6.1
# shellcheck disable=SC2016,SC2154 # jq expands the filters; helpers.bash sets the variables

load ../helpers
load ../touch_sites

BALANCING=/proc/sys/kernel/numa_balancing
SCANS=/sys/kernel/debug/sched/numa_balancing
PAGES=$((51 * 256))

# await_sum NAME KIND FIELD AMOUNT
await_sum() {
	local deadline=$((SECONDS + PATIENCE))
	until jq -enR "[inputs | fromjson? | select(.kind == \"$2\").$3] | add >= $4" "$1.jsonl" >/dev/null; do
		((SECONDS < deadline)) || fail "$1.jsonl has too few $2 rows"
		sleep 0.2
	done
}

# report_on MODE: balancing scans the arrays just once, after they are initialised.
report_on() {
	mountpoint -q /sys/kernel/debug || mount -t debugfs debugfs /sys/kernel/debug
	echo never >/sys/kernel/mm/transparent_hugepage/enabled
	echo 0 >$SCANS/scan_delay_ms
	echo 600000 >$SCANS/scan_period_max_ms
	echo 600000 >$SCANS/scan_period_min_ms
	echo 0 >$BALANCING
	OMP_NUM_THREADS=2 OMP_PROC_BIND=true start triad "$1" 51 1000000000
	echo 1 >$BALANCING
	attach "$1" -p "${pid[triad]}" -s memory,access -i 200ms
	echo 0 >$BALANCING
	open_gate triad
	await_sum "$1" first_touch bytes $((PAGES * 4096))
	echo 1 >$BALANCING
	await_sum "$1" access samples $((PAGES * 9 / 10))
	detach "$1"
	"$STEPSCOPE" report -f json "$1.jsonl" >report.jsonl
}

@test "serial initialisation: both findings have the allocating and initialising lines, and the remote share" {
	report_on serial
	check report - '.[0].findings | (map(.rule) | equals(["serial_first_touch", "remote_memory"])),
		(.[0] | .details.confirmed, .cost_ns > 0), (.[1].details.caused_by | equals("serial_first_touch")),
		(.[].details
		| (.allocated_at.line | IN('"$(marked triad.c allocates | paste -sd,)"')),
		  (.touched_at.line | equals('"$(marked triad.c initialises)"')),
		  (.remote_accesses / .accesses | between(0.4; 0.6)))'
	contains serial.err 'One thread initialised it'
}

@test "parallel initialisation: there is no finding" {
	report_on parallel
	check report - '.[0].findings | equals([])'
}
