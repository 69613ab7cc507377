#!/usr/bin/env bats
# report -f perfetto, as tests/read_timeline.py reads it, against a workload's clock and counts.
# shellcheck disable=SC2016,SC2154 # jq expands the filters; the helpers set the variables

load helpers
load made_up

export ODD='=1+1,"<b>\x1b[1m\x0a\xff'

# drawn NAME RECORDING...: leaves the timeline's contents in NAME.jsonl.
drawn() {
	reports -f perfetto -o "$1.pftrace" "${@:2}"
	/usr/bin/python3 "$TESTS/read_timeline.py" "$1.pftrace" >"$1.jsonl"
}

# event NAME START_NS DURATION_NS
event() {
	row event '"pid":7,"key":1,"tid":7,"category":"range","name":"'"$1"'","start_ns":'"$2"',"duration_ns":'"$3"
}

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	start timeline
	local options=(-p "${pid[timeline]}" -s 'calls,ioctl' -i 20ms --step advance)
	attach events "${options[@]}" --events --time-launches
	attach untimed "${options[@]}" --events
	attach sums "${options[@]}"
	play timeline
	detach events untimed sums
	finish timeline
	drawn full events.jsonl
}

@test "ranges begin and end when the workload's clock says, also those that do not nest" {
	# The header's timestamp ties the monotonic clock to the calendar only so closely.
	check full timeline '("outer", "inner", "straddling") as $name
		| (rows("slice") | map(select(.name == $name)) | sort_by(.start_us)) as $slices
		| ($slices | length | equals(5)),
		  (("start", "end") as $edge | range(5) as $i
			| ($truth | map(select(.name == $name and .edge == $edge))[$i].us) as [$low, $high]
			| $slices[$i][$edge + "_us"] | between($low - 400; $high + 400))'
	check full - 'rows("track") | any(.path[-1] | test("^thread [0-9]+, overlapping 1$"))'
}

@test "launches and ioctls lie within their ranges, and steps have their counters" {
	check full - 'rows("slice")
		| (map(select(.category == "launch")) | (length | equals(15)),
			(.[] | (.parents | equals(["outer", "inner"])), .arguments.grid == "[4,1,1]")),
		  (map(select(.category == "ioctl" and .parents == ["outer", "inner"])) | length | equals(5)),
		  (map(select(.category == "step") | [.name, .arguments.launches])
			| equals([range(4) | ["step \(.)", 3]] + [["step 4 (partial)", 3]]))'
}

@test "a job's names stay text, and enqueue time says so" {
	check full - '(rows("slice") | map(.name) | index(env.ODD + "range", "enqueue \(env.ODD)kernel") != null),
		(rows("track") | any(.path[-1] | startswith(env.ODD + " (")))'
}

@test "launches that were not timed are instants" {
	drawn marks untimed.jsonl
	check marks - 'map(select(.category == "launch") | [.kind, .name])
		| equals([range(15) | ["instant", env.ODD + "kernel"]])'
}

@test "without --events there are steps and rates, and a note on how to get more" {
	drawn rates sums.jsonl
	contains err 'record with --events'
	check rates - '(rows("slice") | map(select(.category == "step")) | length | equals(5)),
		(rows("value") | map(select(.path[-1] == "launches/s"))
			| .[-1].value == 0,
			  ([range(length - 1) as $i | .[$i].value * (.[$i + 1].start_us - .[$i].start_us) / 1e6]
				| add | between(14.7; 15.3)))'
}

@test "slices that share a start or an end nest, and one that crosses by 1 ns is kept whole" {
	{ header a; event child 100 50; event last 150 50; event parent 100 100; event next 200 10
		event crossing 209 5; event impossible 9223372036854775807 5; event backwards 5 -1; } >ties.in
	drawn ties ties.in
	contains err '2 slices or values are left out'
	check ties - 'rows("slice") | map([.name, .duration_ns, .parents, .path[-1]]) | sort | equals([
		["child", 50, ["parent"], "thread 7"], ["crossing", 5, [], "thread 7, overlapping 1"],
		["last", 50, ["parent"], "thread 7"], ["next", 10, [], "thread 7"], ["parent", 100, [], "thread 7"]])'
}

@test "rotated parts continue their tracks, and one PID on two hosts or used twice does not" {
	{ header a | jq -c '.part = 2 | .offset_ns = 1e9 | .timestamp = "2026-01-02T03:04:06Z"'; event second 0 5
		header a | jq -c '.part = 1'; event first 0 5; event reused 0 5 | jq -c '.key = 2'
		host=n2 header b; host=n2 event elsewhere 0 5; } >parts.in
	drawn parts parts.in
	check parts - 'rows("slice") | INDEX(.name) | .second.start_us - .first.start_us == 1e6,
		.first.path == .second.path, (map(.path) | unique | length | equals(3))'
}

@test "hosts whose clocks differ by 300 ms are on one clock, with ranks in order and steps aligned" {
	"$WORKLOADS/made_up_cluster" cluster ranks=4 steps=12 offset_us=300000 stagger=2 >cluster.out
	drawn job cluster
	check job - '(rows("track") | map(select(.path[0] == "Processes" and (.path | length) == 2))
			| sort_by(.order) | map(.path[1][:7]) | equals([range(4) | "rank \(.):"])),
		(rows("slice") | map(select(.name == "step 6"))
			| (map(.arguments.step) | sort | equals([4, 4, 6, 6])),
			  (map(.start_us) | max - min | between(0; 5000))),
		(rows("slice") | map(select(.name == "allreduce" and (.arguments | .aligned_step // .step) == 6))
			| (length | equals(4)), (map(.end_us) | max - min | between(0; 1000)))'
}

@test "with --events a collective shows once, on its thread, and NCCL's is an enqueueing" {
	"$WORKLOADS/made_up_cluster" nccl hosts=1 ranks=2 steps=4 events=1 enqueue=1 >nccl.out
	drawn calls nccl
	check calls - 'map(select(.arguments.op == "allreduce") | [.name, .path[-1][:6]])
		| equals([range(8) | ["enqueue allreduce", "thread"]])'
}

@test "each GPU and port has its own counters: a gauge where it was read, a rate over its interval" {
	local port='"device":"mlx5_0","interval_ns":500000000,"port"'
	{ header a | jq -c '.timestamp = "2026-01-02T03:04:04Z"'
		row gpu '"device":"nvidia0","vendor":"nvidia","gpu":0,"interval_ns":500000000,"utilization":0.25,"pcie_rcv_bytes":300'
		row gpu '"device":"nvidia1","vendor":"nvidia","gpu":1,"interval_ns":500000000,"power_w":410.5'
		row port "$port"':1,"xmit_bytes":1000'; row port "$port"':2,"xmit_bytes":4000,"xmit_wait":7'; } >devices.in
	drawn devices devices.in
	check devices - 'rows("value") | (map(.start_us) | max) as $last
		| map([.path[-1], .start_us - $last, .value]) | sort | equals([
			["mlx5_0/1: sent bytes/s", -5e5, 2000], ["mlx5_0/1: sent bytes/s", 0, 0],
			["mlx5_0/2: sent bytes/s", -5e5, 8000], ["mlx5_0/2: sent bytes/s", 0, 0],
			["mlx5_0/2: xmit_wait ticks/s", -5e5, 14], ["mlx5_0/2: xmit_wait ticks/s", 0, 0],
			["nvidia0: PCIe received bytes/s", -5e5, 600], ["nvidia0: PCIe received bytes/s", 0, 0],
			["nvidia0: utilization, %", 0, 25], ["nvidia1: power, W", 0, 410.5]])'
}

@test "a pending call shows once, and losses and blind times show" {
	local call='"pid":7,"key":1,"tid":7,"category":"collective","op":"allreduce","start_ns":10'
	{ header a; row pending "$call"',"duration_ns":1000'; row pending "$call"',"duration_ns":2000'
		row blind '"pid":7,"key":1,"name":"libmpi.so","start_ns":0,"duration_ns":9'
		row loss '"source":"calls","cause":"ring_full","unit":"launches","interval_ns":70,"count":3'; } >gaps.in
	drawn gaps gaps.in
	check gaps - 'rows("slice") | map([.name, .duration_ns]) | sort | equals([
		["allreduce, not yet returned", 2000], ["lost 3 launches", 70], ["not probed yet: libmpi.so", 9]])'
}

@test "a timeline that cannot be written whole leaves the old file, and never replaces an input" {
	refused 1 'cannot write to precious' prlimit --fsize=1024 "$STEPSCOPE" report -f perfetto -o precious events.jsonl
	same "$(find . -name '.stepscope-*')" ''
	refused 2 'would overwrite' "$STEPSCOPE" report -f perfetto -o events.jsonl events.jsonl
}
