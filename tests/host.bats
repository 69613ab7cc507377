#!/usr/bin/env bats
# The host source against sysstat and df, around load that the tests make in namespaces of their own.
# shellcheck disable=SC2016,SC2154 # jq expands the filters; helpers.bash sets the variables

load helpers

# within NAME COMMAND...: runs it in the mount and network namespaces of a spawned process.
within() {
	nsenter -t "${pid[$1]}" -m -n -w "${@:2}"
}

# room SCRIPT: new namespaces, named "room", in which SCRIPT has run.
room() {
	spawn room unshare -m -n sh -ec "$1; echo ready >&2; exec cat"
	await_line room ready
}

# attach_within NAME OPTION...
attach_within() {
	spawn trace nsenter -t "${pid[$1]}" -m -n -w "$STEPSCOPE" record -s host -o trace.jsonl "${@:2}"
	await_line trace 'stepscope: tracing'
}

sample() {
	within room /usr/lib/sysstat/sadc -S DISK 1 1 "$1.sa"
}

# rises NAME: how each of sysstat's raw counters rose between its two samples, as one object.
rises() {
	sadf -r "$1.sa" -- -u -d -n DEV | jq -Rsc --arg name "$1" '
		[split("\n")[] | split("; ") | map(rtrimstr(";")) | . as $f
			| (index("CPU") // index("DEV") // index("IFACE") // empty) as $at
			| range($at + 2; index("speed") // length; 3)
			| {"\($f[$at + 1]) \($f[.])": (($f[. + 2] | tonumber) - ($f[. + 1] | tonumber))}]
		| {($name): add}'
}

@test "CPUs, disks and interfaces agree with sysstat, though stepscope is stopped meanwhile" {
	room 'mount -t sysfs none /sys
		ip link add name near type veth peer name far
		for end in near far; do ip link set $end addrgenmode none up; done'
	sample outer
	attach_within room -i 100ms
	await_row trace '.kind == "cpu"'
	sample inner
	kill -STOP "${pid[trace]}"
	within room /usr/bin/python3 -c 'if True:
		import socket, time
		link = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
		link.bind(("near", 0))
		for _ in range(500): link.send(bytes(1000))
		while time.process_time() < 0.3: sum(range(100000))'
	dd if=/dev/zero of=load bs=1M count=16 conv=fsync status=none
	# sadf passes over a sample from the same second.
	sleep 1
	kill -CONT "${pid[trace]}"
	sample inner
	detach trace
	sample outer
	{ rises inner && rises outer; } >sysstat.out

	check trace sysstat '($truth | add) as $sar | . as $rows
		| def total(select; field): [$rows[] | select | field] | add // 0;
		def agrees($name; $ours): $sar.inner[$name] <= $ours and $ours <= $sar.outer[$name]
			or {$name, $ours, inner: $sar.inner[$name], outer: $sar.outer[$name]};
		# The line for all CPUs is rounded once, and not for each.
		total(select(.kind == "cpu"); (.user_ns + .nice_ns) / 1e7) as $user
		| ($sar | map_values(.["-1 %user"] + .["-1 %nice"])) as $ticks
		| $user >= 10, $user >= $ticks.inner - '"$(nproc --all)"' * 2,
		$user <= $ticks.outer + '"$(nproc --all)"' * 2,
		agrees("near txkB/s"; total(select(.device == "near"); .xmit_bytes)),
		agrees("far rxpck/s"; total(select(.device == "far"); .rcv_packets)),
		total(select(.device == "far"); .rcv_bytes) == 500000,
		(map(select(.kind == "disk").device) | unique[] as $disk
			| agrees("\($disk) wkB/s"; total(select(.device == $disk); .written_bytes / 512)),
			agrees("\($disk) rkB/s"; total(select(.device == $disk); .read_bytes / 512)))'
	# The row that holds the traffic covers the whole stop, and a veth claims 10 Gb/s.
	check trace - 'map(select(.device == "near" and .xmit_bytes > 0)) | length == 1, (.[0]
		| .interval_ns >= 1e9, .link_bytes_per_s == 1.25e9,
		(.utilization * 1.25 * .interval_ns / 500000 - 1 | fabs < 1e-4))'
	check_schema trace.jsonl
	contains trace.err '^  network +(near|far) received'
}

@test "as nobody, file systems agree with df, and each is there once" {
	chmod a+x . "$BATS_RUN_TMPDIR"
	mkdir 'a b' second-name
	room 'mount -t tmpfs -o size=8m,nr_inodes=100 scratch "a b"
		mount --bind "a b" second-name
		head -c 3M /dev/zero >"a b/file"'
	within room setpriv --reuid 65534 --regid 65534 --clear-groups /proc/self/fd/7 \
		record -s host -d 200ms -o - 7<"$STEPSCOPE" >trace.jsonl 2>trace.err
	within room df -B1 --output=size,avail,itotal,iavail 'a b' | tail -1 >df.out
	check trace df 'map(select(.device == "scratch")) | length == 1, (.[0]
		| (.mount | endswith("/a b")), [.size_bytes, .available_bytes, .inodes, .free_inodes] == $truth)'
	check trace - 'any(.kind == "cpu" and .interval_ns >= 1e8 and .utilization <= 1),
		(.[] | select(.kind == "memory" and .node == null)
			| .memory_total_bytes == '"$(free -b | awk '/^Mem/ { print $2 }')"')'
	"$STEPSCOPE" report -f json trace.jsonl |
		jq -e '.host.filesystem[] | select(.device == "scratch") | .free_bytes == 5242880'
}

@test "a hung mount is marked, is asked once, and holds up neither other rows nor the exit" {
	[[ -w /dev/fuse ]] || skip 'there is no /dev/fuse'
	export LSAN_OPTIONS=detect_leaks=0 # the search would wait for the thread that hangs
	mkdir slow
	spawn fuse unshare -m "$WORKLOADS/slow_fuse" slow
	await_line fuse 'waiting: ready'
	attach_within fuse -i 100ms
	await_row trace '.state == "hung"'
	detach trace
	check trace - 'map(select(.device == "slow")) as $slow
		| ($slow[] | .state == "hung" and (has("size_bytes") | not)),
		any(.kind == "memory" and .timestamp > $slow[0].timestamp),
		any(.kind == "filesystem" and .size_bytes > 0)'
	contains trace.err '^  space '

	attach_within fuse -i 100ms
	await_row trace '.kind == "filesystem" and .state == null'
	open_gate fuse
	await_row trace '.device == "slow" and .size_bytes == 4096000 and .inodes == null'
	detach trace
	finish fuse
	# One request of each tracer; that of the second may have come after the gate.
	check trace fuse '$truth[0].held | . == 1 or . == 2'
}
