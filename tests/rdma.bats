#!/usr/bin/env bats
# The rdma source as a user without privileges, on made-up ports in a private mount namespace.
# shellcheck disable=SC2016,SC2154 # jq expands the filters; helpers.bash sets the variables

load helpers

# put PORT FILE TEXT: a reader sees the old text or the new.
put() {
	echo "$3" >new
	mv new "class/infiniband/$1/ports/1/$2"
}

add_port() {
	local folder=staged/ports/1
	mkdir -p $folder/counters $folder/hw_counters class/infiniband
	echo '4: ACTIVE' >$folder/state
	echo InfiniBand >$folder/link_layer
	echo 9c42:a103:0017:5b2e >staged/node_guid
	echo '200 Gb/sec (4X HDR)' >$folder/rate
	tee $folder/counters/{port_{xmit,rcv}_{data,packets},symbol_error} <<<1000 >/dev/null
	mv staged "class/infiniband/$1"
}

# watch OPTION...: a tracer called "trace", which writes trace.out.
watch() {
	spawn trace unshare -m sh -c 'mount --bind class /sys/class &&
		exec setpriv --reuid 65534 --regid 65534 --clear-groups /proc/self/fd/9 "$@"' - \
		record -s rdma -o - "$@" 9<"$STEPSCOPE"
	await_line trace 'stepscope: tracing'
	ln -sf trace.out trace.jsonl
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

@test "one interval has the increases, the share of the link, and a summary" {
	add_port mlx5_0
	watch -i 1h
	put mlx5_0 counters/port_xmit_data 250001000
	put mlx5_0 counters/port_xmit_packets 1500
	put mlx5_0 counters/symbol_error 1003
	sleep 0.1
	detach trace
	check trace - 'rows("port") | (length | equals(1)), (.[0]
		| ([.device, .port, .state, .link_bytes_per_s, .xmit_bytes, .rcv_bytes, .xmit_wait]
			| equals(["mlx5_0", 1, "active", 25e9, 1e9, 0, null])),
		  (.guid | equals("0x9c42a10300175b2e")),
		  (.utilization * 25 * .interval_ns / 1e9 | between(0.999; 1.001)))'
	check_schema trace.jsonl
	contains trace.err '^  mlx5_0/1 +200 Gb/s +[0-9.]+ [MG]iB +0 B +500 '
	contains trace.err '^  mlx5_0/1: symbol_errors 3$'
	same "$("$STEPSCOPE" report -f json trace.jsonl |
		jq -c '.ports[] | [.xmit_bytes, .utilization > 0]')" '[1000000000,true]'
}

@test "InfiniBand's rarer errors are counted, and one of 4 bits sticks at 15" {
	local file count=0 files=(local_link_integrity_errors port_rcv_remote_physical_errors
		port_{xmit,rcv}_constraint_errors VL15_dropped excessive_buffer_overrun_errors)
	add_port mlx5_0
	for file in "${files[@]}"; do
		put mlx5_0 "counters/$file" 9
	done
	watch -i 1h
	for file in "${files[@]}"; do
		put mlx5_0 "counters/$file" $((9 + ++count))
	done
	detach trace
	check trace - 'rows("port")[0] | [.link_integrity_errors, .rcv_remote_errors,
		.xmit_constraint_errors, .rcv_constraint_errors, .vl15_dropped, .buffer_overruns,
		.saturated] | equals([1, 2, 3, 4, 5, null, "buffer_overruns"])'
	contains trace.err 'mlx5_0/1: link_integrity_errors 1,'
}

@test "ports come and go, and one that hangs holds up no other" {
	add_port steady
	add_port hangs
	watch -i 50ms
	mkfifo -m 666 firmware
	ln firmware new
	mv new class/infiniband/hangs/ports/1/counters/port_rcv_data
	add_port late
	await_row trace '.device == "late"'
	mv class/infiniband/late removed
	await_row trace '.state == "hung"'
	put steady counters/port_rcv_data 1010
	await_row trace '.rcv_bytes == 40'

	put hangs counters/port_rcv_data 9000
	echo 8000 >firmware
	rows=$(wc -l <trace.jsonl)
	await_row trace "input_line_number > $rows and .device == \"hangs\" and .rcv_bytes"
	detach trace
	check trace - 'rows("port") | (sum(.rcv_bytes) | equals(40)),
		(map(select(.device == "late")) | last.state | equals("gone")),
		(map(select(.state == "hung") | [.device, .xmit_bytes]) | unique
			| equals([["hangs", null]]))'
	contains trace.err 'hangs/1: not active for a time'
	contains trace.err 'late/1: gone at the end'
}

@test "a host without ports says so" {
	mkdir class
	watch -d 100ms
	reap trace
	contains trace.err '^stepscope: .*no port in /sys/class/infiniband'
}
