#!/usr/bin/env bats
# diff, on made-up runs and on a traced workload.
# shellcheck disable=SC2016,SC2154 # jq expands the filters; the helpers set the variables

load helpers
load made_up
load diff

# make_up FILE SECONDS SOURCES ROWS: see jq/runs.jq.
make_up() {
	jq -nc -L "$TESTS/jq" "include \"runs\"; run(\"${host-n1}\"; $2; $3; $4)" >"$1.jsonl"
}

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	make_up usual 20 '["calls"]' 'steps(0; 120; 100; {faults: 50})'
	make_up slow 20 '["calls"]' 'steps(0; 150; 110; {faults: 50})'
	make_up brief 1 '["calls"]' 'steps(range(16); 6; 200; {})'
	make_up hot 12 '["rdma", "gpu"]' 'port(12; "mlx5_0"; 0.95), port(12; "mlx5_1"; 0.5), gpu(12; 0.9)'
	make_up cool 24 '["rdma", "gpu"]' 'port(24; "mlx5_0"; 0.6), port(24; "mlx5_1"; 0.5), gpu(24; 0.7)'
}

@test "steps that are 10% slower are found, with an interval, in 80 columns" {
	diffs 0 -f json usual.jsonl slow.jsonl
	holds '(measure("step_time", "step_median", "step_p95") | .verdict == "higher", .worse,
			(.relative | (.value | near(0.1; 0.005)), .low < 0.1, .high > 0.1, .low > 0.05)),
		(measure("faults") | .verdict == "within_noise", .per == "step", .after.value == 50),
		.before.steps == 120, .notes == []'
	diffs 0 usual.jsonl slow.jsonl
	contains out '^ Step time, mean +99.6 ms +110 ms +\+(9\.9|10\.[01])% +\+[0-9.]+\.\.\+[0-9.]+ +higher$'
	contains out 'cannot show'
	same "$(awk 'length > 80' out)" ''
}

@test "many ranks do not make up for few steps, and their number is flagged" {
	diffs 4 -f json --fail-on step_time=5% usual.jsonl brief.jsonl
	holds '(measure("step_time") | .verdict == "too_few_samples", .after.samples == 6,
		(.relative | has("low") | not)), (.notes | any(test("ranks differs: 1 before, 16 after")))'
	contains err '^stepscope: undecided: --fail-on step_time=5%.*too few samples'
}

@test "what one run did not record is no change, and passes no gate" {
	diffs 0 -f json usual.jsonl hot.jsonl
	holds '(measure("step_time") | .verdict == "only_before", keys == ["before", "name", "unit", "verdict"]),
		measure("hottest_port").verdict == "only_after", measure("allocations") == null,
		(.findings | length > 0 and all(.fate == "unknown")),
		(.notes | any(test("source gpu ran only after")))'
	diffs 0 usual.jsonl hot.jsonl
	contains out '^ Step time, mean +99.6 ms +- +only before$'
	diffs 4 --fail-on step_time=5% usual.jsonl hot.jsonl
	diffs 4 --fail-above step_time=1s usual.jsonl hot.jsonl
	diffs 4 --fail-on findings hot.jsonl usual.jsonl
	diffs 4 --fail-on allocations=5% usual.jsonl slow.jsonl
	contains err 'neither run recorded it'
}

@test "a gate fails only where a measure is worse by more than its limit" {
	diffs 3 --fail-on faults=1% --fail-on step_time=5% --fail-on bandwidth=1% usual.jsonl slow.jsonl
	contains err '^stepscope: failed: --fail-on step_time=5%.*99.6 ms to 110 ms'
	contains out '^ passed +--fail-on faults=1%'
	diffs 0 --fail-on step_time=15% usual.jsonl slow.jsonl
	diffs 0 --fail-on step_time=0% slow.jsonl usual.jsonl
	diffs 3 --fail-above step_median=105ms usual.jsonl slow.jsonl
	diffs 0 --fail-above peak_utilization=70% --fail-on findings --fail-on hottest_port=1% hot.jsonl cool.jsonl
	diffs 3 --fail-above peak_utilization=70% cool.jsonl hot.jsonl
	diffs 3 --fail-on findings cool.jsonl hot.jsonl
	diffs 0 --fail-on findings --threshold hot_port=99% cool.jsonl hot.jsonl
	diffs 3 --fail-on gpu_utilization=15% hot.jsonl cool.jsonl
	diffs 0 --fail-on gpu_utilization=21% hot.jsonl cool.jsonl
	diffs 3 --fail-below gpu_utilization=80% hot.jsonl cool.jsonl
}

@test "steps of different boundaries are not compared" {
	sed 's/"boundary":"step"/"boundary":"epoch"/' slow.jsonl >epochs.jsonl
	diffs 4 -f json --fail-on step_time=5% usual.jsonl epochs.jsonl
	holds '(measure("step_time", "faults") | .verdict == "not_comparable", .relative == null),
		(.notes | any(test("step before and at epoch after")))'
}

@test "without steps, counts are per second, idle ones included" {
	make_up short 12 '["heap", "memory"]' 'heap(12; 100; {}), touches(12; 0; 4096), touches(12; 1; 12288)'
	make_up long 48 '["heap", "memory"]' 'heap(48; 100; {}), touches(24; 0; 16384)'
	diffs 0 -f json short.jsonl long.jsonl
	holds '(measure("allocations") | .per == "second", .after.value == 100, .verdict == "within_noise"),
		(measure("first_touch_bytes") | .before.value == 16384, .after.value == 8192),
		(measure("remote_share") | .before.value == 0.75, .after.value == 0, .verdict == "lower")'
}

@test "losses, estimates and lower bounds are flagged" {
	make_up exact 12 '["heap"]' 'heap(12; 100; {})'
	make_up thinned 12 '["heap"]' 'heap(12; 50; {estimated: true, at_least: true}),
		{kind: "loss", source: "heap", cause: "ring_full", unit: "rows", interval_ns: 1, count: 7}'
	diffs 4 --fail-on allocations=5% exact.jsonl thinned.jsonl
	contains out '^ Allocations/s +100 +>50 +not comparable$'
	contains out '^Note +after: lost: 7 rows'
}

@test "a line that moved in its file is the same line" {
	local site='{kind: "site", site: 1, frame: 0, frames: [{function: "grow", file: "a.c", module: "a", line: LINE}]}'
	make_up old 12 '["heap"]' "${site/LINE/10}, heap(12; 100; {site: 1})"
	make_up new 12 '["heap"]' "${site/LINE/14}, heap(12; 300; {site: 1})"
	diffs 0 old.jsonl new.jsonl
	contains out '^ a.c:14 grow \(was line 10\) +100 +300$'
}

@test "bandwidth is compared by operation and size" {
	make_up fast 4 '["calls"]' 'allreduces(40; 1)'
	make_up congested 4 '["calls"]' 'allreduces(40; 2)'
	diffs 3 -f json --fail-on bandwidth=20% fast.jsonl congested.jsonl
	holds 'measure("bandwidth") | (.subject | test("^allreduce 1.0M")), .verdict == "lower", .worse,
		(.before.value | near(1048576e3; 1e7)), (.relative.value | near(-0.5; 0.001))'
	diffs 0 --fail-below bandwidth=1GB/s congested.jsonl fast.jsonl
}

@test "folders are merged, and only the ports that changed are listed" {
	mkdir first second
	cp hot.jsonl first
	cp cool.jsonl second
	host=n2 make_up first/other 12 '["rdma"]' 'port(12; "mlx5_0"; 0.35)'
	host=n2 make_up second/other 24 '["rdma"]' 'port(24; "mlx5_0"; 0.35)'
	diffs 0 -f json first second
	holds '.after.hosts == 2, (.ports | map(.subject) == ["n1 mlx5_0/1"]),
		(measure("fabric_utilization") | (.before.value | near(0.6; 0.01)), .verdict == "lower"),
		(.findings | map([.rule, .fate]) == [["hot_port", "went_away"]])'
	diffs 0 -f json first second/other.jsonl
	holds '(.findings | map(.fate) == ["unknown"]), (.notes | any(test("only before: 2")))'
}

@test "the Markdown report has both runs' figures, and a job's text stays text" {
	local name='<b>|\u001b[31m' run
	for run in 100:0.95 120:0.5; do
		make_up "marked${run%:*}" 12 '["rdma"]' \
			"port(12; \"$name\"; ${run#*:}), steps(0; 20; ${run%:*}; {boundary: \"$name\"})"
	done
	diffs 3 -f markdown -o pages --fail-on step_time=5% marked100.jsonl marked120.jsonl
	grep -oE '[a-z-]+\.svg' pages/report.md | (cd pages && xargs /usr/bin/python3 -c \
		'import sys, xml.dom.minidom as x; [x.parse(name) for name in sys.argv[1:]]')
	contains pages/report.md 'step-times.svg'
	contains pages/report.md '\(before-.*svg'
	contains pages/report.md '\(after-.*svg'
	contains pages/changes.csv '^step_time,,ns,,.*,higher'
	same "$(sed -n 2p pages/step-times.csv | tr -d '\r')" 0,98000000,117600000
	diffs 0 marked100.jsonl marked120.jsonl
	same "$(grep -lE $'\e|(^|[^\\\\])<b>' pages/*.{md,svg}; grep -l $'\e' out)" ''
}

@test "a port's finding has not gone away where its counter has" {
	local port='"node_type":"switch","device":"leaf","guid":"0x1","port":1,"state":"active","interval_ns":9000000000'
	{
		header a
		row port "$port"',"xmit_wait":90000000,"xmit_bytes":9,"rcv_bytes":0,"utilization":0.9,"link_width":1,"best_link_width":4'
	} >seen.jsonl
	{ header b && row port "$port"',"saturated":"xmit_bytes,xmit_wait"'; } >blind.jsonl
	{
		header c
		row port "$port"',"xmit_wait":0,"xmit_bytes":1,"rcv_bytes":0,"utilization":0.1,"link_width":4,"best_link_width":4'
	} >cured.jsonl
	diffs 0 -f json seen.jsonl cured.jsonl
	holds '.findings | length == 3, all(.fate == "went_away")'
	diffs 0 -f json seen.jsonl blind.jsonl
	holds '.findings | length == 3, all(.fate == "unknown")'
}

@test "extreme values do no harm" {
	make_up odd 1 '["heap"]' 'steps(0; 20; 1; {duration_ns: (0, 9e18), start_ns: (-9e18, 9e18), faults: 9e18}),
		heap(3; 1e18; {interval_ns: 9e18})'
	sed -i -E 's/(-?[19])e\+18/\1000000000000000000/g; s/8e\+18/8000000000000000000/g' odd.jsonl
	diffs 0 -f markdown -o odd usual.jsonl odd.jsonl
	diffs 0 odd.jsonl usual.jsonl
	same "$(grep -wiE 'nan|inf' out odd/*)" ''
}

@test "wrong usage and bad input get one line" {
	refuses 2 'name two' diff usual.jsonl
	refuses 2 'folder of its own' diff a b c
	refuses 2 'only one of the two' diff - -
	refuses 2 'name a folder with -o' diff -f markdown a b
	refuses 2 'not a format' diff -f pdf a b
	refuses 2 "'step' is not a measure" diff --fail-on step=5% a b
	refuses 2 'as in step_time=5%' diff --fail-on step_time=5 a b
	refuses 2 'as in hottest_port=70%' diff --fail-above hottest_port a b
	refuses 2 'use --fail-above' diff --fail-on peak_utilization=5% a b
	refuses 2 'would overwrite' diff -o slow.jsonl usual.jsonl slow.jsonl
	refuses 1 'cannot open nowhere' diff usual.jsonl nowhere
}

@test "a traced workload that is slower and allocates more, by the planted factors" {
	local side
	for side in 'before 40 4000 20' 'after 25 24000 80'; do
		# shellcheck disable=SC2086 # four words
		set -- $side
		start compared "${@:2}"
		trace compared -s calls,heap --step begin_step
		mv trace.jsonl "$1.jsonl"
		mv compared.out "$1.out"
	done
	diffs 3 -f json --fail-on allocations=100% before.jsonl after.jsonl
	for side in before after; do
		holds "measure(\"step_time\").$side.value | . >= $(jq .least_ns $side.out) * 0.999,
			. <= $(jq .most_ns $side.out) * 1.001"
	done
	holds 'measure("step_median").verdict == "higher",
		(measure("allocations") | .before.value == 30, .after.value == 90, .relative.value == 2),
		(measure("allocated_bytes") | .before.value == 21000, .after.value == 81000),
		(.lines | map(.after.frame.function) | unique == ["growing_part"]),
		(.lines[0] | (.before.value | near(20; 1)), (.after.value | near(80; 4)))'
	diffs 0 -f json --fail-on step_time=0% --fail-on allocations=0% after.jsonl after.jsonl
	holds '(.measures[] | .difference.value == 0, .worse == null), .lines == [], .findings == []'
}

# stalls COUNT FIELD RANK: steps of 100 ms, of which every tenth has 300 ms more of FIELD.
stalls() {
	echo "steps($3; $1; 100; {$2: 0, faults: 0}) | if .step and .step % 10 == 9
		then .duration_ns += 3e8 | .$2 = 3e8 else . end"
}

# fates BEFORE AFTER EXPECTED: of each finding, its cause or else its rule, and its fate.
fates() {
	diffs 0 -f json "$1.jsonl" "$2.jsonl"
	same "$(jq -r '[.findings[] | "\(.details.cause // .rule) \(.fate)"] | join(", ")' out)" "$3"
}

@test "slow steps are matched by cause, and go away only where they could be seen" {
	make_up asleep 20 '["calls"]' "$(stalls 60 blocked_ns 0)"
	make_up elsewhere 20 '["calls"]' "$(stalls 60 blocked_ns 1)"
	make_up computing 20 '["calls"]' "$(stalls 60 on_cpu_ns 0)"
	make_up driver 20 '["calls", "ioctl"]' "$(stalls 60 ioctl_ns 0)"
	make_up short 20 '["calls"]' "$(stalls 9 blocked_ns 0)"
	make_up loading 20 '["calls"]' 'steps(0; 20; 100; {data_loading_ns: 5e7})'
	make_up loaded 20 '["calls"]' 'steps(0; 20; 100; {data_loading_ns: 1e5})'
	fates asleep usual 'asleep went_away'
	fates asleep elsewhere 'asleep stayed'
	fates asleep computing 'computing appeared, asleep went_away'
	fates asleep short 'asleep unknown'
	fates driver asleep 'ioctl unknown, asleep unknown'
	fates loading loaded 'data_starved went_away'
	fates loading usual 'data_starved unknown'
}
