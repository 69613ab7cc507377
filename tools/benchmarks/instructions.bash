# What the hooks cost in instructions, by both methods. With -icount a guest's clock advances by a
# nanosecond for each, so the figures do not depend on this machine or its load.
# shellcheck shell=bash disable=SC2034,SC2154 # tools/bench reads the settings, and has pid

cases+=(instructions)

# count_jobs TRACER: plays a batch of each job, and adds the counts to "counts".
count_jobs() {
	local job
	for job in "${jobs[@]}"; do
		open_gate "$job"
		await_line "$job" 'waiting: ready'
		echo "{\"tracer\":\"$1\",\"job\":\"$job\",\"batch\":$(tail -n 1 "$job.out")}"
	done >>counts
}

# count_empty METHOD HOOK...
count_empty() {
	empty_probes "${@:2}" uprobe "${pid[launch]}" "$PWD/hits" "$(<push)"
	count_jobs "empty $1"
	detach tracer
}

# count_with NAME OPTION...: the name begins with the method.
count_with() {
	local before
	attach "$1" --method "${1%%_*}" --launch hit "${@:2}" \
		-p "${pid[fault]},${pid[scattered]},${pid[call]},${pid[launch]}"
	# So that the stacks are known.
	count_jobs warming
	sleep 1
	before=$(tracer_cpu_ns "$1")
	count_jobs "$1"
	sleep 1
	echo "{\"tracer\":\"$1\",\"own\":$(($(tracer_cpu_ns "$1") - before))}" >>counts
	detach "$1"
}

count_in_guest() {
	local jobs=(fault scattered outside_fault call outside_call launch) job rmap=folio
	local shared=$PWD
	# The shared folder takes no FIFOs.
	cd "$(mktemp -d)" && cp "$WORKLOADS/hits" "$shared/push" .
	grep -qw folio_add_new_anon_rmap /proc/kallsyms || rmap=page
	spawn fault "$WORKLOADS/faults" sequential 5
	spawn scattered "$WORKLOADS/faults" scattered 5
	spawn outside_fault "$WORKLOADS/faults" sequential 5
	spawn call "$WORKLOADS/system_calls" 5
	spawn outside_call "$WORKLOADS/system_calls" 5
	spawn launch ./hits 5
	for job in "${jobs[@]}"; do await_line "$job" 'waiting: ready'; done
	count_jobs untraced
	count_empty fentry fentry ${rmap}_add_new_anon_rmap
	count_with fentry
	count_with fentry_no_sites -s -stacks
	count_empty tracepoint "${TRACEPOINTS[@]}"
	count_with tracepoint
	teardown
	cp counts fentry.jsonl tracepoint.jsonl "$shared"
}

# BENCH_KERNEL chooses the guest's kernel.
run_instructions() {
	local method series=${BENCH_KERNEL-6.12}
	cp "$WORKLOADS/hits" .
	push_offset >push
	GUEST_QEMU='-icount shift=0' "$top/tools/guest" -k "$series" -n bm -m 1024 -t 1800 -- \
		env BUILD="$BUILD" PATIENCE=600 "$top/tools/bench" --call count_in_guest
	for method in fentry tracepoint; do
		flatters_not $method
		has_sites $method || die "stepscope found no site for the first touches by $method"
	done
	jq -rs --arg series "$series" -f "$top/tools/benchmarks/instructions.jq" counts | tee -a results
}
