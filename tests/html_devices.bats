#!/usr/bin/env bats
# The HTML report's calls, GPUs, hosts, fabric and caveats, from made-up recordings.

load helpers
load made_up
load html

setup_file() {
	browser_start
}

teardown_file() {
	browser_stop
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

# with_readings FILE GPUS: adds a reading of each GPU and of the host at the end of each step. The
# GPUs are 90% busy, but 20% in steps 20 to 24, and do not tell in steps 30 to 34. eth0 receives
# 100 MB/s in steps 10 to 14, and has no rows while it is idle.
with_readings() {
	jq -cs --argjson gpus "$2" '.[0].timestamp as $origin |
		def stamp: (. + ($origin[20:29] | tonumber)) as $ns |
			(($origin[:19] + "Z" | fromdate) + ($ns / 1e9 | floor) | todate | .[:19]) + "." +
			($ns % 1e9 + 1e9 | tostring | .[1:]) + "Z";
		.[] | ., (select(.kind == "step" and .key == 1) | .step as $step |
		{timestamp: (.start_ns + .duration_ns | stamp), host, interval_ns: .duration_ns} as $at | $at + (
		(range($gpus) | {kind: "gpu", device: "nvidia\(.)", vendor: "nvidia", gpu: ., power_w: 400} +
			if $step >= 30 and $step < 35 then {} else
			{utilization: (if $step >= 20 and $step < 25 then 0.2 else 0.9 end)} end),
		{kind: "memory", memory_total_bytes: 8589934592, memory_free_bytes: 0, available_bytes: 6442450944},
		(select($step >= 10 and $step < 15) | {kind: "network", rcv_bytes: ($at.interval_ns / 10 | round),
			xmit_bytes: 0} + ({device: "eth0"}, {device: "bond0"}))))' "$1"
}

@test "a dip lies under its steps on every host's clock, and unknown is not 0" {
	"$WORKLOADS/made_up_cluster" job hosts=2 ranks=2 steps=40 offset_us=700000 >planted
	with_readings job/node0.jsonl 4 >a.jsonl
	with_readings job/node1.jsonl 4 >b.jsonl
	reports -f html -o page.html a.jsonl b.jsonl
	in_browser page.html <<'PY'
def at(section, step):
    tips = page.texts(f"#{section} .timeline [data-key='{step}'] title")
    return tips[len(tips) // 2]

assert "step 22\n" in at("gpus", 22), at("gpus", 22)
for step, words in ((17, "90% to 90%"), (22, "20% to 20%"), (27, "90% to 90%"), (32, "unknown")):
    assert f"Utilisation: {words}" in at("gpus", step), at("gpus", step)
assert "Power: 400 W to 400 W" in at("gpus", 32)
assert "Temperature" not in page.text("#gpus .timeline")
assert "Utilisation: each of the 8" in page.text("#gpus .timeline")
assert "node0 100 MB/s, node1 100 MB/s" in at("node", 12), at("node", 12)
assert "node0 0 B/s, node1 0 B/s" in at("node", 22), at("node", 22)
assert "Memory in use: node0 2 GiB" in at("node", 22)
same(page.texts("#collective-table tbody tr:first-child td")[:3], ["allreduce", "float32", "80"])
same(page.count("#gpu-table tbody tr"), 8)
same(page.count("#job-0-clocks tbody tr"), 2)
same(page.count("#launches, #fabric, .unchecked"), 0)
page.click("#gpus .timeline [data-key='22']")
assert any("Step 22" in heading for heading in page.texts("#steps h3, #steps h4")), page.text("#steps")[-900:]
PY
}

@test "calls are summed, marked where estimated, and sort and filter" {
	local i common='"pid":42,"key":1,"interval_ns":1000000000'
	{
		header a
		for i in 1 2 3 4 5 6 7 7; do
			row launch "$common"',"name":"k'$i'","calls":'$((i * 100))',"returns":'$((i * 100))',"host_total_ns":'$(((9 - i) * 1000000))
		done
		row launch "$common"',"name":"untimed","calls":50,"estimated":true'
		row copy "$common"',"direction":"host_to_device","calls":3,"bytes":'$((6 * MIB))
		row loss '"interval_ns":1000000000,"source":"calls","cause":"ring_full","unit":"events","count":1234'
		end_row 1234
	} >a.jsonl
	reports -f html -o page.html a.jsonl
	in_browser page.html <<'PY'
def column(number):
    return page.texts(f"#launch-table tbody tr:not([hidden]) td:nth-child({number})")

same(page.texts("#launch-table th"), ["Kernel or function", "Calls", "Host time", "Mean"])
same(column(2), ["1,400", "600", "500", "400", "300", "200", "100", "~50"])
assert "~3,550" in page.text("#launches")
page.click("#launch-table th:nth-child(3)")
same(column(1)[:2] + column(1)[-2:], ["k1", "k2", "k6", "untimed"])
page.click("#launch-table th:nth-child(3)")
same(column(1)[0] + column(1)[-1], "k6untimed")
page.type("#launch-table-filter", "k1")
same(column(3) + column(4), ["8.00 ms", "80.0 us"])
same(page.texts("#copy-table td"), ["host_to_device", "3", "6.00 MiB"])
same(page.texts("#loss-table td"), ["calls", "ring_full", "1,234", "events", "raise --ring-size"])
same(page.texts(".unseen li, .off li"), ["memory hugetlb pages", "calls no uprobes"])
same(page.count("#gpus, #node, #collectives, #ioctls"), 0)
PY
}

@test "names of kernels, devices and hosts stay text" {
	local each name='</title></td><img src=x>&lt;' common='"pid":42,"key":1,"interval_ns":1000000000'
	{
		header a
		row launch "$common"',"name":"'"$name"'","calls":1'
		row ioctl "$common"',"device":"'"$name"'","cmd":"0x1","calls":1,"errors":0,"total_ns":5,"max_ns":5,"histogram":[]'
		for each in "$name" n2; do
			host=$each row gpu '"interval_ns":1000000000,"device":"'"$name"'","vendor":"amd","utilization":0.5,"throttle_reasons":"'"$name"'"'
		done
		row note '"source":"calls","message":"'"$name"'"'
	} >a.jsonl
	reports -f html -o page.html a.jsonl
	in_browser page.html <<'PY'
same(page.count("img"), 0)
for place in ("#launch-table", "#ioctl-table", "#gpu-table", "#gpu-health-table", "#gpus .hover", ".notes"):
    assert "</title></td><img src=x>&lt;" in page.text(place), place
assert "has no end row" in page.text("#caveats .warnings")
PY
}

@test "a hot port is listed and drawn" {
	local second
	{
		header a
		for second in 10 11 12 13 14 15 16 17 18 19 20 21; do
			row port '"interval_ns":1000000000,"source":"rdma","device":"mlx5_0","port":1,"state":"active","link_bytes_per_s":12500000000,"xmit_bytes":12000000000,"rcv_bytes":0,"utilization":0.96' |
				sed "s/:05Z/:${second}Z/"
		done
	} >a.jsonl
	reports -f html -o page.html a.jsonl
	in_browser page.html <<'PY'
same(page.texts("#port-table td")[:7], ["n1 mlx5_0/1", "–", "96%", "96%", "12 GB/s", "0 B/s", "–"])
same(page.texts("#hot-spot-table td")[:2], ["hot_port", "n1 mlx5_0/1"])
same(page.texts("#fabric svg .title"), ["Utilisation by port and time", "Utilisation over time"])
PY
}

@test "every output says when stragglers could not be looked for" {
	local format
	"$WORKLOADS/made_up_cluster" stepless ranks=4 steps=30 enqueue=1 stepless=1 late=1 >planted
	for format in text html; do
		reports -f "$format" -o "report.$format" stepless/*.jsonl
		contains "report.$format" 'straggler: without a row for each step, calls that only enqueue'
	done
	"$WORKLOADS/made_up_cluster" lossy ranks=4 steps=30 stepless=1 lossy=1 >planted
	reports -f json lossy/*.jsonl
	same "$(jq '.unchecked | map(test("lost or thinned")) == [true]' out)" true
	"$WORKLOADS/made_up_cluster" stepping ranks=4 steps=30 enqueue=1 lossy=1 >planted
	reports -f json stepping/*.jsonl
	same "$(jq -c .unchecked out)" '[]'
}
