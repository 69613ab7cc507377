# The port rows of a made-up fat tree, whose loads are known by construction. Each of $leaves
# switches has $adapters adapters and two links to each of $spines; a second is a reading.
#   leaf1's first uplink   96%, and its port waits; the second one 10%
#   leaf2's first adapter  counts 7 symbol errors a second
#   leaf2's second one     has no readings in seconds 3 and 4
#   all else               40%, and up to $noise more
def rate: 12500000000;

def node($name; $type; $number): {device: $name, node_type: $type, guid: "0x\($number)"};

def cables:
	range($leaves) as $leaf | node("leaf\($leaf + 1)"; "switch"; 100000 + $leaf) as $switch |
	(range($adapters) as $slot | ($leaf * $adapters + $slot) as $n |
		[node("node\($n / 8 | floor + 1) mlx5_\($n % 8)"; "adapter"; $n + 1) + {port: 1},
		 $switch + {port: ($slot + 1)},
		 {errors: ($leaf == 1 and $slot == 0), gap: ($leaf == 1 and $slot == 1)}]),
	(range($spines * 2) as $up |
		[$switch + {port: ($adapters + $up + 1)},
		 node("spine\($up / 2 | floor + 1)"; "switch"; 200000 + ($up / 2 | floor))
			+ {port: ($leaf * 2 + $up % 2 + 1)},
		 if $leaf == 0 and $up < 2 then {load: [0.96, 0.1][$up], waits: ($up == 0)} else {} end]);

def reading($own; $peer; $second; $sent; $received):
	$own + {
		kind: "port", host: "n1", timestamp: ("2026-01-02T03:04:05Z" | fromdate + $second | todate),
		interval_ns: 1000000000, state: "active", link_layer: "InfiniBand", link_bytes_per_s: rate,
		peer_device: $peer.device, peer_guid: $peer.guid, peer_port: $peer.port,
		xmit_bytes: ($sent * rate | round), rcv_bytes: ($received * rate | round),
		utilization: ([$sent, $received] | max), xmit_wait: 0, symbol_errors: 0
	};

[cables] as $cables | range(1; $seconds + 1) as $second | $cables | to_entries[] |
.key as $n | .value as [$low, $high, $plant] |
select($plant.gap and ($second == 3 or $second == 4) | not) |
($plant.load // 0.4 + $noise * ($second / 5 + $n * $n | sin) * ($n | cos)) as $load |
reading($low; $high; $second; $load; $load / 2)
	+ if $plant.waits then {xmit_wait: 5000000} elif $plant.errors then {symbol_errors: 7} else {} end,
reading($high; $low; $second; $load / 2; $load)
