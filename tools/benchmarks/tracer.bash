# What stepscope's own processes cost.
# shellcheck shell=bash disable=SC2034,SC2154 # tools/bench reads the settings, and has pid

cases+=(idle attach attach_apart attach_perf memory_c memory_pytorch)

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

# lap NAME SINCE: ends a phase of the job that began when $EPOCHREALTIME was SINCE.
lap() {
	local ms=$(((${EPOCHREALTIME//[.,]/} - ${2//[.,]/}) / 1000))
	open_gate job
	await_line job 'waiting: ready'
	echo "{\"phase\":\"$1\",\"ms\":$ms,\"job\":$(tail -n 1 job.out)}" >>laps
}

# time_attaching TITLE HAS_TARGETS PRELOAD [PREFIX...]: the job never pauses. A delay is its longest
# step in a phase, less the median one.
time_attaching() {
	local round since
	spawn job "${@:4}" /usr/bin/python3 "$top/tests/workloads/short_steps.py"
	await_line job 'waiting: ready'
	: >laps
	for ((round = 0; round < (pairs + 2) / 3; round++)); do
		lap between "$EPOCHREALTIME"
		since=$EPOCHREALTIME
		sleep 0.7
		lap untraced "$since"
		since=$EPOCHREALTIME
		spawn tracer LD_PRELOAD="$3" "$STEPSCOPE" record -o tracer.jsonl -p "${pid[job]}"
		await_line tracer 'stepscope: tracing'
		lap attach "$since"
		echo "{\"cpu_ms\":$(($(family_cpu_ns "${pid[tracer]}") / 1000000)),\"perf_links\":$(perf_links "${pid[tracer]}")}" >>laps
		sleep 1
		lap between "$EPOCHREALTIME"
		since=$EPOCHREALTIME
		detach tracer
		lap detach "$since"
		has_rows step
	done
	teardown
	pid=()
	jq -rs --arg title "$1" --argjson has_targets "$2" -f "$top/tools/benchmarks/attach.jq" laps |
		tee -a results
}

perf_links() {
	grep -sl '^link_type:.perf' "/proc/$1"/fdinfo/* | wc -l || :
}

run_attach() {
	time_attaching 'attach: to a running PyTorch job, with the defaults' true ''
}

run_attach_apart() {
	local cpus
	cpus=$(taskset -cp $$ | sed 's/.*: //')
	[[ $cpus == 0-* || $cpus == 0,1* ]] || die 'attach_apart needs the CPUs 0 and 1'
	taskset -cp 0 $$ >/dev/null
	time_attaching 'attach_apart: the same, where stepscope cannot take the CPU of the job' true '' taskset -c 1
	taskset -cp "$cpus" $$ >/dev/null
}

run_attach_perf() {
	time_attaching 'attach_perf: the same with a perf event for each uprobe, as on Linux 6.1' false \
		"$WORKLOADS/libno_multi_links.so"
}

# Those of its maps and programs. A map has several descriptors.
bpf_bytes() {
	cat "/proc/$1"/fdinfo/* 2>/dev/null | awk '
		$1 == "pos:" { bytes = 0 }
		$1 == "memlock:" { bytes = $2 }
		$1 ~ /^(map|prog)_id:/ && bytes { size[$1 $2] = bytes }
		END { for (each in size) sum += size[each]; print sum + 0 }' || :
}

# watch_pss PID: prints the proportional set size of its family in KiB, without BPF maps, again and again.
watch_pss() {
	local each files
	while [[ -e /proc/$1/exe ]]; do
		files=()
		for each in $(family "$1"); do files+=("/proc/$each/smaps"); done
		cat "${files[@]}" 2>/dev/null | awk '
			/^[0-9a-f]+-/ { is_map = /bpf-map/ }
			$1 == "Pss:" && !is_map { sum += $2 }
			END { print sum + 0 }' || :
	done
}

# own_memory NAME TITLE MIB: from the start to the end of a trace of "job".
own_memory() {
	local watcher bpf
	await_line job 'waiting: ready'
	spawn tracer "$STEPSCOPE" record -o tracer.jsonl -p "${pid[job]}"
	watch_pss "${pid[tracer]}" >pss &
	watcher=$!
	await_line tracer 'stepscope: tracing'
	for _ in {1..3}; do open_gate job && await_line job 'waiting: ready' && sleep 1; done
	bpf=$(bpf_bytes "${pid[tracer]}")
	detach tracer
	wait $watcher
	teardown
	pid=()
	has_rows site
	awk -v title="$1: $2" -v target="$3" -v bpf="$bpf" -v cpu_ns="$(tail -n 1 tracer.jsonl | jq .cpu_ns)" '
		$1 > peak { peak = $1 }
		END {
			mib = peak / 1024 + bpf / 2 ^ 20
			print "\n" title "; the peak of " NR " samples"
			printf "  %.1f MiB of its processes and %.1f of BPF maps and programs; %.0f ms of CPU in its main process\n",
				peak / 1024, bpf / 2 ^ 20, cpu_ns / 1e6
			printf "  %.1f MiB; target under %d: %s\n", mib, target, mib < target ? "met" : "MISSED"
		}' pss | tee -a results
}

run_memory_c() {
	spawn job "$WORKLOADS/triad" parallel 256 2
	own_memory memory_c "stepscope's own memory for a C job, with the defaults" 64
}

run_memory_pytorch() {
	spawn job /usr/bin/python3 "$top/tests/workloads/transformer.py" 12
	own_memory memory_pytorch "stepscope's own memory for PyTorch, with the defaults" 256
}
