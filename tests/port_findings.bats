#!/usr/bin/env bats
# The five port findings on a simulated fabric of 64 hosts' ports, with faults planted in its
# counters and links, and on its quiet twin. The variations are in unit/port_rules_test.c.

load helpers
load fabric
load traffic

# Busy, but within every limit.
USUAL=('leaf3:17:xmit:50' 'leaf3:18:xmit:45' 'node7 mlx5_0:1:rcv:50' 'leaf3:17:wait:20000')

# A delay of the simulator can spoil a reading or two, so there are more than a finding needs.
await_readings() {
	eventually has_readings "$@"
}

has_readings() {
	(($(grep -c '"device":"spine2","port":8,' "$1.jsonl") >= $2))
}

record_quiet() {
	fabric_start
	traffic_start "${USUAL[@]}"
	fabric_attach quiet -i 500ms
	await_readings quiet 3
	detach quiet
	traffic_stop
	fabric_stop
}

record_planted() {
	local i others=()
	FABRIC_LINKS='leaf1[3]=1xEDR leaf4[20]=4xFDR' fabric_start
	fabric_set leaf4 2 SymbolErrorCounter=65535
	for i in {0..6}; do others+=("node2 mlx5_$i:1:xmit:50"); done
	traffic_start "${USUAL[@]}" "${others[@]}" 'node2 mlx5_7:1:xmit:107' 'leaf1:16:rcv:107' \
		'leaf2:17:xmit:107' 'spine1:3:rcv:107' 'spine1:4:rcv:50' \
		'leaf2:18:xmit:50' 'leaf2:19:xmit:10' 'leaf2:20:xmit:50' 'leaf3:5:wait:5000000'
	fabric_attach planted -i 500ms
	SIM_HOST='node5 mlx5_0' fabric_attach second -i 500ms
	await_readings second 1
	fabric_set 'node3 mlx5_2' 1 SymbolErrorCounter=40 PortRcvErrors=2
	fabric_console 'Unlink "leaf2"[8]' 'Error "node8 mlx5_0"[1] 100 18' \
		'Error "node8 mlx5_0"[1] 100 29'
	await_readings second 6
	await_row planted '.state == "hung"'
	await_row planted '.state == "down"'
	detach planted second
}

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	record_quiet
	record_planted
	traffic_stop
	fabric_stop
	"$STEPSCOPE" report -f json planted.jsonl >planted.json
}

teardown_file() {
	traffic_stop
	fabric_stop
	teardown
}

# Each finding's rule and the two ends of its cable.
cases() {
	jq -r '.findings[] | "\(.rule) \([.details | .name, .peer.name] | sort | join(" - "))"' "$@" |
		LC_ALL=C sort
}

PLANTED='degraded_link leaf1/3 - node1 mlx5_2/1
degraded_link leaf4/20 - spine2/8
hot_port leaf1/16 - node2 mlx5_7/1
hot_port leaf2/17 - spine1/3
port_congestion leaf3/5 - node5 mlx5_4/1
port_errors leaf2/3 - node3 mlx5_2/1
port_errors leaf2/8 - node3 mlx5_7/1
port_errors leaf4/2 - node7 mlx5_1/1
port_errors leaf4/9 - node8 mlx5_0/1
port_imbalance leaf2/17 - spine1/3'

# details RULE FILTER: of that rule's findings, by name.
details() {
	jq -c --arg rule "$1" "[.findings[] | select(.rule == \$rule) | .details] | sort_by(.name)
		| map($2)" planted.json
}

@test "each planted fault is found once, and no other" {
	same "$(cases planted.json)" "$PLANTED"
}

@test "the quiet twin has no finding, and its configuration is the simulator's" {
	contains quiet.err '^Findings +none$'
	same "$("$STEPSCOPE" report -f json quiet.jsonl | jq -c '.findings, .fabric.configuration')" \
		'[]
{"hosts":8,"adapters":64,"switches":6,"routers":0,"tiers":2,"ports":160,"active_ports":160,"links":80,"rates":[{"links":80,"link_bytes_per_s":12500000000}]}'
}

@test "the figures are those that were planted" {
	# Queries that are on their way to a lost link count as discards there.
	same "$(details port_errors '[.died, .silent, .stuck, (select(.died | not) | .errors)]' |
		jq -c sort)" '[[false,false,false,42],[false,false,true,0],[false,true,false,0],[true,false,false]]'
	same "$(details degraded_link '[.link_width, .link_speed, .best_link_width, .best_link_speed]' |
		jq -c sort)" '[[1,"EDR",4,"EDR"],[4,"FDR",4,"EDR"]]'
	same "$(details port_imbalance '[.sibling.name, .sibling_utilization < 0.2]')" '[["leaf2/19",true]]'
	same "$(details port_congestion '.xmit_wait_per_s | . > 3e6 and . < 8e6')" '[true]'
}

@test "a second host that polls the same fabric doubles nothing" {
	"$STEPSCOPE" report -f json second.jsonl planted.jsonl >both.json
	same "$(cases both.json)" "$PLANTED"
	same "$(jq -c '[(.ports | length), ([.ports[].symbol_errors] | add)]' both.json)" '[160,40]'
}

@test "thresholds can be set" {
	"$STEPSCOPE" report -f json planted.jsonl --threshold port_errors=43,degraded_link=50% \
		--threshold port_congestion=1000000000,port_imbalance.low=0% >fewer.json
	same "$(cases fewer.json)" "$(grep -vE 'leaf4/20|leaf3/5|leaf2/3 |imbalance' <<<"$PLANTED")"
	"$STEPSCOPE" report -f json quiet.jsonl --threshold hot_port=20% >more.json
	same "$(cases more.json | cut -d' ' -f1,2)" 'hot_port leaf3/17
hot_port leaf3/18
hot_port leaf4/1'
}

@test "the summary names both ends and fits in 80 columns" {
	same "$(sed -n '/^Summary/,$p' planted.err | grep -c '.\{81\}')" 0
	contains planted.err 'hot_port: leaf2/17 sent to spine1/3 at [0-9]+% of'
	contains planted.err '^Fabric +8 hosts, 64 adapters, 6 switches, 80 links: 78 at 100 Gb/s'
	contains planted.err '^  leaf2/17 +spine1/3 +100 Gb/s +[0-9]+% +[0-9]+% '
}
