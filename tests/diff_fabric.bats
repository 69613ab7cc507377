#!/usr/bin/env bats
# diff on the simulated fabric, before and after traffic is spread over two uplinks.

load helpers
load diff
load fabric
load traffic

has_readings() {
	(($(grep -c '"device":"leaf1","port":17,' "$1.jsonl") >= $2))
}

# watch_fabric NAME FLOW...
watch_fabric() {
	traffic_start "${@:2}"
	fabric_attach "$1" -i 150ms --fabric-rate 20000
	eventually has_readings "$1" 12
	detach "$1"
	traffic_stop
}

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	fabric_start
	watch_fabric crowded leaf1:17:xmit:96 leaf1:18:xmit:4
	watch_fabric spread leaf1:17:xmit:50 leaf1:18:xmit:50
}

teardown_file() {
	traffic_stop
	fabric_stop
	teardown
}

@test "the hottest port falls from over 85% to under 70%, and only the planted ports change" {
	diffs 0 -f json --fail-above hottest_port=70% crowded.jsonl spread.jsonl
	holds '(measure("hottest_port") | .before.value > 0.85, .before.port == "leaf1/17",
			.after.value < 0.7, .verdict == "lower"),
		(.ports | any(.subject == "leaf1/18" and .verdict == "higher"),
			all(.subject | IN("leaf1/17", "leaf1/18"))),
		(.findings | any(.rule == "hot_port" and .fate == "went_away"))'
}

@test "the other way round, a gate fails" {
	diffs 3 --fail-on hottest_port=10% spread.jsonl crowded.jsonl
}
