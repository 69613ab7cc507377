#!/usr/bin/env bats
# The fabric source against ibsim and opensm, with ibnetdiscover and perfquery as the truth.
# shellcheck disable=SC2016,SC2154 # jq's and inner shells' variables; helpers.bash sets pid

bats_require_minimum_version 1.5.0

load helpers
load fabric

# perfquery's name of each field.
NAMES='{"PortXmitData": "xmit_bytes", "PortRcvData": "rcv_bytes", "PortXmitPkts": "xmit_packets",
	"PortRcvPkts": "rcv_packets", "PortXmitWait": "xmit_wait", "SymbolErrorCounter": "symbol_errors",
	"PortRcvErrors": "rcv_errors", "PortXmitDiscards": "xmit_discards", "LinkDownedCounter": "link_downed",
	"LinkErrorRecoveryCounter": "link_recoveries", "LocalLinkIntegrityErrors": "link_integrity_errors",
	"ExcessiveBufferOverrunErrors": "buffer_overruns", "PortRcvRemotePhysicalErrors": "rcv_remote_errors",
	"PortXmitConstraintErrors": "xmit_constraint_errors", "PortRcvConstraintErrors": "rcv_constraint_errors",
	"VL15Dropped": "vl15_dropped"}'
PORTS='def ports: .[] | select(.kind == "port");
	def at($device; $port): ports | select(.device == $device and .port == $port);
	def notes: [.[] | select(.kind == "note") | .message];'

# Runs a command as the simulator's client, with workloads/mad_spy.c in between.
SPIED=(sh -c 'LD_PRELOAD=$LD_PRELOAD:$0 exec "$@"' "$WORKLOADS/libmad_spy.so")

spied_attach() {
	spawn "$1" "$FABRIC/run" "${SPIED[@]}" "$STEPSCOPE" record -s fabric -o "$1.jsonl" "${@:2}"
	await_line "$1" 'stepscope: tracing'
}

lid_of() {
	fabric_run ibnetdiscover -p | awk -v name="( '$1' " 'index($0, name) { lid = $2 } END { print lid }'
}

# counters LID PORT OPTIONS...: what perfquery reads with each, as one object. The later wins.
counters() {
	local options
	for options in "${@:3}"; do
		fabric_run "${SPIED[@]}" perfquery ${options:+"$options"} "$1" "$2"
	done | jq -Rn --argjson names "$NAMES" '[inputs | capture("^(?<key>\\w+):\\.*(?<value>\\d+)$")
		| select($names[.key]) | .key |= $names[.]
		| .value = (.value | tonumber) * (if .key | endswith("bytes") then 4 else 1 end)] | from_entries'
}

# agrees RECORDING DEVICE PORT: rose as from before.out to after.out, less what the queries add.
agrees() {
	cat before.out after.out >truth.out
	check "$1" truth "$PORTS"' [at("'"$2"'"; '"$3"')] as $rows | ($truth[1] | length == 16),
		($truth[1] | to_entries[] | .key as $key | (.value - $truth[0][$key]) as $rise
		| ($rise - ([$rows[][$key]] | add)) as $rest
		| $rise > 0 and $rest >= 0 and $rest <= (if $key | test("bytes") then 3e6 elif $key | test("packets") then 1e4 else 0 end)
		or error("\($key) rose by \($rise), of which \($rest) are missing"))'
}

# plant NODE PORT N: each counter gets a value of its own, which grows with N.
plant() {
	fabric_set "$1" "$2" PortXmitData=$((5000000000 * $3)) PortRcvData=$((3000000000 * $3)) \
		PortXmitPkts=$((70000000 * $3)) PortRcvPkts=$((50000000 * $3)) PortXmitWait=$((900001 * $3)) \
		SymbolErrorCounter=$((1001 * $3)) PortRcvErrors=$((501 * $3)) PortXmitDiscards=$((301 * $3)) \
		LinkDownedCounter=$((7 * $3)) LinkErrorRecoveryCounter=$((11 * $3)) \
		LocalLinkIntegrityErrors=$((2 * $3)) ExcessiveBufferOverrunErrors=$((3 * $3)) \
		PortRcvRemotePhysicalErrors=$((201 * $3)) PortXmitConstraintErrors=$((13 * $3)) \
		PortRcvConstraintErrors=$((17 * $3)) VL15Dropped=$((101 * $3))
}

# Two adapters that describe themselves alike, in bytes that no output may trust.
small_fabric() {
	printf '%b\n' 'Switch\t4 "leaf1"' '[1]\t"node1 mlx5_0"[1]' '[2]\t"twin1"[1]' '[3]\t"twin2"[1]' '' \
		'Hca\t1 "node1 mlx5_0"' '[1]\t"leaf1"[1]' '' \
		'Hca\t1 "twin1"\t# "<b>\\\x1b[2J\xff"' '[1]\t"leaf1"[2]' '' \
		'Hca\t1 "twin2"\t# "<b>\\\x1b[2J\xff"' '[1]\t"leaf1"[3]' >small.net
	fabric_start small.net
}

child_of() {
	pgrep -P "${pid[$1]}" -x stepscope-ib
}

# last_state RECORDING DEVICE PORT STATE
last_state() {
	[[ $(grep -F "\"device\":\"$2\",\"port\":$3," "$1.jsonl" | tail -n 1) == *"\"state\":\"$4\""* ]]
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

teardown() {
	fabric_stop
	((${#pid[@]})) || return 0
	kill -KILL "${pid[@]}" 2>/dev/null || true
	wait "${pid[@]}" 2>/dev/null || true
}

@test "every linked port has the ends, address and rate that ibnetdiscover lists" {
	FABRIC_LINKS='leaf1[3]=1xEDR leaf2[17]=4xFDR leaf3[1]=4xHDR/4xHDR' fabric_start
	fabric_attach trace -i 1h --fabric-rate 100000
	detach trace
	# That list has the GUIDs of ports; those of nodes are in the other.
	fabric_run ibnetdiscover --list >nodes
	fabric_run ibnetdiscover --ports | awk -v "q='" '
		NR == FNR { split($0, parts, "\""); sub(/0x0*/, "0x", $3); guid[parts[2]] = $3; next }
		$7 == "-" { split($0, parts, q)
			print $1, $2, $3, guid[parts[2]], $5, $6, $10, guid[parts[4]], parts[2], parts[4] }' nodes - |
		sort >expected
	jq -r 'select(.kind == "port") | [{adapter: "CA", switch: "SW"}[.node_type], .lid, .port, .guid,
		"\(.link_width)x", .link_speed, .peer_port, .peer_guid, .device, .peer_device] | join(" ")' \
		trace.jsonl | sort | diff - expected
	same "$(grep -c ^CA expected) of $(wc -l <expected)" '64 of 160'
	check trace - "$PORTS"' notes == [], all(ports; .state == "active" and .counter_bits == 64),
		([ports | select([.link_width, .link_speed] != [.best_link_width, .best_link_speed])
			| [.device, .port, .link_bytes_per_s * 8e-9]] | sort
		== [["leaf1", 3, 25], ["leaf2", 17, 56], ["node1 mlx5_2", 1, 25], ["spine1", 3, 56]])'
	check_schema trace.jsonl
}

@test "counters agree with perfquery's, a full one is named, and nothing is reset or set" {
	fabric_start
	local leaf host
	leaf=$(lid_of leaf3) host=$(lid_of 'node8 mlx5_7')
	plant leaf3 7 1
	plant 'node8 mlx5_7' 1 2
	fabric_set leaf4 2 SymbolErrorCounter=65535 PortXmitWait=4294967295
	counters "$leaf" 7 '' -x >leaf.before
	counters "$host" 1 '' -x >host.before
	rm queries
	spied_attach trace -i 1h --fabric-rate 100000
	plant leaf3 7 3
	plant 'node8 mlx5_7' 1 3
	detach trace
	same "$(jq -sc '[length > 1000, (map(.method) | unique)]' queries)" '[true,[1]]'
	cp leaf.before before.out
	counters "$leaf" 7 '' -x >after.out
	agrees trace leaf3 7
	same "$(jq .symbol_errors after.out)" 3003
	cp host.before before.out
	counters "$host" 1 '' -x >after.out
	agrees trace 'node8 mlx5_7' 1
	check trace - "$PORTS"' ([ports | select(.symbol_errors > 0 or .xmit_bytes > 1e7)] | length == 2),
		([ports | select(.saturated) | [.device, .port, .saturated, .xmit_wait, .symbol_errors, .rcv_errors]]
		== [["leaf4", 2, "xmit_wait,symbol_errors", null, null, 0]])'
}

@test "a port without extended counters is read in 32 bits, and a full counter gives no number" {
	small_fabric
	touch narrow
	spied_attach trace -i 1h
	fabric_set leaf1 2 PortCounters.PortXmitData=1000000000 PortXmitData=2000000000
	fabric_set leaf1 3 PortCounters.PortXmitData=4294967295
	detach trace
	check trace - "$PORTS"' all(ports; .counter_bits == 32), (at("leaf1"; 2) | .xmit_bytes - 4e9 | fabs < 1e5),
		(at("leaf1"; 3) | [.saturated, .xmit_bytes, .utilization] == ["xmit_bytes", null, null])'
	same "$(jq 'select(.class == 4 and .attribute == 29)' queries)" ''
}

@test "error counters of 64 bits are preferred, and agree with perfquery's" {
	small_fabric
	touch wide
	counters "$(lid_of leaf1)" 2 -x >before.out
	spied_attach trace -i 1h
	plant leaf1 2 1
	touch risen
	detach trace
	counters "$(lid_of leaf1)" 2 -x >after.out
	agrees trace leaf1 2
}

@test "a silent port costs one note, is asked ever more rarely, and comes back" {
	small_fabric
	local lid
	lid=$(lid_of 'node1 mlx5_0')
	fabric_console 'Error "twin1"[1] 100 18'
	spied_attach trace -i 20ms
	eventually awk '/"state":"hung"/ { n++ } END { exit n < 40 }' trace.jsonl
	cp queries while_silent
	fabric_console 'Error "twin1"[1] 0'
	await_row trace '.node_type == "adapter" and .peer_port == 2 and .state == "active" and .xmit_bytes'
	detach trace
	check trace - "$PORTS"' ([notes[] | select(test("does not answer"))] | length == 1),
		([ports | select(.state == "hung") | [.peer_device, .peer_port, .xmit_bytes]] | unique == [["leaf1", 2, null]])'
	# Each attempt is two queries; the healthy adapter had one a round.
	jq -se --argjson healthy "$lid" --argjson silent "$(jq -s 'map(select(.state == "hung"))[0].lid' trace.jsonl)" '
		def asked($lid): map(select(.class == 4 and .attribute == 18 and .lid == $lid)) | length;
		asked($silent) >= 2 and asked($silent) / 2 < asked($healthy) / 2' while_silent
	run ! grep -q $'\e' trace.err
}

@test "a node that answers nothing is hung, not gone, while the others are read" {
	small_fabric
	touch slow
	spied_attach trace -i 1h
	fabric_console 'Error "twin1"[1] 100'
	detach trace
	check trace - "$PORTS"' [ports | select(.state != "active" or .xmit_bytes == null) | [.state, .peer_port]]
		== [["hung", 2]], ([ports] | length == 6)'
}

@test "links that go and come are followed, and keep their peers meanwhile" {
	fabric_start
	fabric_attach trace -i 100ms --fabric-rate 100000
	fabric_console 'Unlink "leaf2"[8]'
	eventually last_state trace leaf2 8 down
	eventually last_state trace 'node3 mlx5_7' 1 gone
	fabric_console 'ReLink "leaf2"[8]'
	eventually last_state trace 'node3 mlx5_7' 1 init
	fabric_manage
	eventually last_state trace 'node3 mlx5_7' 1 active
	detach trace
	check trace - "$PORTS"' ([ports | select(.state != "active") | [.device, .port, .peer_device, .peer_port]] | unique
		== [["leaf2", 8, "node3 mlx5_7", 1], ["node3 mlx5_7", 1, "leaf2", 8]]),
		([ports | select(.state == "gone")] | length == 1),
		all(ports | select(.state == "down"); .link_bytes_per_s == null and .link_width == null),
		([at("node3 mlx5_7"; 1)][-1].xmit_bytes > 0)'
}

@test "two adapters that swap their LIDs keep their own counters" {
	small_fabric
	fabric_set twin1 1 PortXmitData=1000000000
	fabric_attach trace -i 1h
	local lids
	mapfile -t lids < <(fabric_run ibnetdiscover -p | awk '$1 == "CA" && $10 > 1 { print $10, $2 }' | sort | cut -d ' ' -f 2)
	fabric_console "Baselid \"twin1\"[1] ${lids[1]}" "Baselid \"twin2\"[1] ${lids[0]}"
	rm "$FABRIC/guid2lid"
	fabric_manage
	detach trace
	check trace - "$PORTS"' notes == [], ([ports | select(.node_type == "adapter" and .peer_port > 1)] | sort_by(.peer_port)
		| map(.lid) == ['"${lids[1]}, ${lids[0]}"'], all(.xmit_bytes > 0 and .xmit_bytes < 1e6),
		.[0].device == .[1].device, .[0].guid != .[1].guid)'
}

@test "queries keep to the rate, and rows of a slow round have their true time" {
	small_fabric
	spied_attach trace -i 10ms --fabric-rate 200
	await_row trace '.kind == "note" and (.message | test("takes longer than an interval"))'
	eventually awk '/"kind":"port"/ { n++ } END { exit n < 24 }' trace.jsonl
	detach trace
	# Each counter query comes no sooner than all before it allow, discovery's too, but for a short burst.
	jq -se '.[0].s as $start | length > 100
		and all(to_entries[] | select(.value.class == 4); .value.s - $start >= (.key - 6) / 200)' queries
	# A round is 19 queries.
	check trace - "$PORTS"' [ports] | group_by([.guid, .port]) | length == 6,
		(.[] | (map(.interval_ns) | add / length > 70e6),
		(map(.timestamp | (.[:19] + "Z" | fromdate) + ("0" + .[19:-1] | tonumber)) as $ends
		| range(1; length) as $i | $ends[$i] - $ends[$i - 1] - .[$i].interval_ns / 1e9 | fabs < 1e-5))'
}

@test "a child that is killed is replaced, and what was counted meanwhile is not lost" {
	small_fabric
	fabric_attach trace -i 50ms
	local child
	child=$(child_of trace)
	kill -KILL "$child"
	fabric_set leaf1 2 SymbolErrorCounter=9
	fabric_console 'Unlink "leaf1"[3]'
	await_row trace '.state == "gone"'
	child=$(child_of trace)
	detach trace
	[[ ! -e /proc/$child ]]
	check trace - "$PORTS"' ([at("leaf1"; 2).symbol_errors] | add == 9),
		([notes[] | select(test("ended"))] | length == 1),
		([at("leaf1"; 3)][-1] | .state == "down" and .peer_port == 1)'
}

@test "a simulator that hangs costs one line, at the start or later, and the other sources go on" {
	small_fabric
	fabric_attach later -i 50ms -s +host
	kill -STOP "$FABRIC_PID"
	spawn first "$FABRIC/run" "$STEPSCOPE" record -s fabric,host -o first.jsonl -d 100ms
	await_line later 'stepscope: the fabric is not read'
	detach later
	reap first
	contains first.err '^stepscope: the fabric source is off: the local adapter does not answer; '
	check first - 'any(.kind == "cpu")'
	check later - "$PORTS"' ([notes[] | select(test("fabric"))] | length == 1),
		(map(.kind) | .[rindex("port"):] | map(select(. == "cpu")) | length > 5)'
}

@test "check passes on a fabric, and a wrong port or a missing library gets its cause and remedy" {
	small_fabric
	fabric_run "$STEPSCOPE" check -s fabric >out
	contains out 'fabric .*libibmad'
	run -1 fabric_run "$STEPSCOPE" record -s fabric --fabric-port mlx9_9:1
	[[ ${lines[0]} == *"no InfiniBand port 'mlx9_9:1'; give --fabric-port"* ]]
	run -1 fabric_run "$STEPSCOPE" record -s fabric --fabric-port ibsim0:x
	[[ ${lines[0]} == *'is not ADAPTER[:PORT]'* ]]
	touch libibnetdisc.so.5
	LD_LIBRARY_PATH=$PWD run -1 fabric_run "$STEPSCOPE" record -s fabric
	[[ ${lines[0]} == *'libibnetdisc.so.5: '*'; install '* ]]
	run ! grep -E 'libib(mad|umad|netdisc)' <(ldd "$STEPSCOPE")
}

@test "the daemon gives each port a series of its own, apart from the local ports' metrics" {
	small_fabric
	"$FABRIC/run" ip link set lo up
	spawn daemon "$FABRIC/run" "$STEPSCOPE" daemon -s fabric -i 50ms --listen 127.0.0.1:9400 --socket "$PWD/socket"
	await_line daemon 'stepscope: tracing'
	fabric_set twin2 1 SymbolErrorCounter=5
	scrape() {
		fabric_run env -u LD_PRELOAD curl -sS --noproxy '*' 127.0.0.1:9400/metrics >page &&
			contains page '^stepscope_fabric_port_symbol_errors_total\{.*peer_device="leaf1",peer_port="3"\} 5$'
	}
	eventually scrape
	detach daemon
	same "$(grep -c '^stepscope_fabric_port_up{guid=.* 1$' page)" 6
	contains page '^stepscope_fabric_port_rate_bytes_per_second'
	run ! grep -E '^(node_infiniband|stepscope_port_up)' page
}
