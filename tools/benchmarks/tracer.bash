# What stepscope's own processes cost.
# shellcheck shell=bash disable=SC2034,SC2154 # tools/bench reads the settings, and has pid

cases+=(idle)

# family PID: prints it and its descendants.
family() {
	local child
	echo "$1"
	for child in $(pgrep -P "$1"); do family "$child"; done
}

# Living threads to the nanosecond, and children that have ended to the tick.
family_cpu_ns() {
	local each
	for each in $(family "$1"); do
		cut -d' ' -f1 "/proc/$each"/task/*/schedstat
		sed 's/.*) //' "/proc/$each/stat" | awk -v hz="$(getconf CLK_TCK)" '{ print ($14 + $15) * 1e9 / hz }'
	done | awk '{ sum += $1 } END { printf "%.0f\n", sum }'
}

# It has no job and no peer. Pages that the processes share count in each.
run_idle() {
	local seconds=60 before each
	spawn daemon "$STEPSCOPE" daemon -i 10s -o . --listen 127.0.0.1:0 --socket "$PWD/control"
	await_line daemon 'stepscope: tracing'
	# So that the measure starts between two intervals, and holds six.
	sleep 5
	before=$(family_cpu_ns "${pid[daemon]}")
	sleep $seconds
	for each in $(family "${pid[daemon]}"); do cat "/proc/$each/status"; done |
		awk -v ns=$(($(family_cpu_ns "${pid[daemon]}") - before)) -v seconds=$seconds '
			$1 == "VmHWM:" { mib += $2 / 1024; processes++ }
			END {
				percent = ns / seconds / 1e7
				print "\nidle: the daemon at a 10 s interval with --listen, in " processes " process(es)"
				printf "  %.3f%% of one core, target 0.2%%; %.1f MiB at the peak, target 40: %s\n",
					percent, mib, percent < 0.2 && mib < 40 ? "met" : "MISSED"
			}' | tee -a results
	detach daemon
	grep -q '"kind":"cpu"' stepscope-*.jsonl || die "the daemon recorded nothing, which would flatter it"
}
