# A simulated InfiniBand fabric: ibsim and opensm, in a network namespace of their own.
#
#   nodeN mlx5_M [1]   N is 1 to 8, M is 0 to 7; on leaf (N+1)/2, port (N-1)%2*8 + M+1
#   leaf1 to leaf4     ports 1 to 16 to hosts, 17 and 18 to spine1, 19 and 20 to spine2
#   spine1, spine2     ports 2L-1 and 2L to leaf L; 9 and 10 have no cable
#
# That is 160 linked ports, all 4xEDR. Call fabric_start in setup_file and fabric_stop in
# teardown_file, or both in one test. Load it after helpers.bash. The simulator moves no data: a
# counter is what fabric_set made it, and each query adds a few hundred bytes along its path.

OPENSM=~root/.cache/stepscope/guest-packages/usr/sbin/opensm

# fabric_topology: prints ibsim's input. FABRIC_LINKS may name other rates, such as
# 'leaf1[3]=1xEDR leaf2[17]=4xFDR', for a leaf's end of a link, which is then slower than its other
# end would have it; or 'leaf1[4]=4xHDR/4xHDR' for both ends.
fabric_topology() {
	awk -v others="${FABRIC_LINKS-}" '
	function link(leaf, port, peer, peer_port,    rate) {
		split(((leaf "[" port "]") in rates ? rates[leaf "[" port "]"] : "4xEDR") "/4xEDR", rate, "/")
		cables[leaf] = cables[leaf] sprintf(CABLE, port, peer, peer_port, rate[1])
		cables[peer] = cables[peer] sprintf(CABLE, peer_port, leaf, port, rate[2])
	}
	function node(type, ports, name) { printf "%s\t%d \"%s\"\n%s\n", type, ports, name, cables[name] }
	BEGIN {
		CABLE = "[%d]\t\"%s\"[%d]\t# \"\" lid 0 %s\n"
		for (i = split(others, words, /[ =]/); i > 1; i -= 2) rates[words[i - 1]] = words[i]
		for (i = 0; i < 64; i++)
			link("leaf" int(i / 16) + 1, i % 16 + 1, host[i] = "node" int(i / 8) + 1 " mlx5_" i % 8, 1)
		for (i = 0; i < 16; i++)
			link("leaf" int(i / 4) + 1, 17 + i % 4, "spine" int(i % 4 / 2) + 1, int(i / 4) * 2 + i % 2 + 1)
		for (i = 0; i < 64; i++) node("Hca", 1, host[i])
		for (i = 1; i <= 4; i++) node("Switch", 20, "leaf" i)
		for (i = 1; i <= 2; i++) node("Switch", 10, "spine" i)
	}'
}

# fabric_start [TOPOLOGY_FILE]: returns once every link is active. Its files lie in $FABRIC.
fabric_start() {
	local private=(unshare --net) enter=--net
	[[ $(command -v ibsim) && -x $OPENSM ]] || skip 'ibsim and opensm need: sudo tools/setup test'
	((EUID == 0)) || private+=(--map-root-user) enter='--net --user --preserve-credentials'
	"${private[@]}" true || skip 'ibsim needs a network namespace of its own'
	FABRIC=$(mktemp -d "$PWD/fabric.XXXXXX")
	if (($#)); then cat "$1"; else fabric_topology; fi >"$FABRIC/fabric.net"
	mkfifo "$FABRIC/console"
	(cd "$FABRIC" && exec "${private[@]}" stdbuf -oL ibsim -s fabric.net) \
		<>"$FABRIC/console" >"$FABRIC/ibsim.log" 2>&1 3>&- &
	FABRIC_PID=$!
	disown
	export FABRIC FABRIC_PID
	# A program, so that spawn and timeout can run it. It keeps the process ID.
	cat >"$FABRIC/run" <<-END
		#!/bin/sh
		export SIM_HOST="\${SIM_HOST:-node1 mlx5_0}" ASAN_OPTIONS="\$ASAN_OPTIONS:verify_asan_link_order=0"
		exec nsenter --target $FABRIC_PID $enter ibsim-run "\$@"
	END
	chmod +x "$FABRIC/run"
	fabric_console || return
	# Without the simulator's library in its place, opensm would take over a real fabric.
	same "$(cd "$FABRIC" && fabric_run ibstat --list_of_cas)" ibsim0 && fabric_manage
}

fabric_stop() {
	[[ -z ${FABRIC_PID-} ]] || kill -KILL "$FABRIC_PID" 2>/dev/null || true
	FABRIC_PID=
}

# fabric_run COMMAND...: runs it on node1 mlx5_0, or on $SIM_HOST. "$FABRIC/run" is the same.
fabric_run() {
	timeout "$PATIENCE" "$FABRIC/run" "$@"
}

# fabric_manage: one sweep of the subnet manager, which gives out LIDs and activates links.
fabric_manage() {
	(cd "$FABRIC" && OSM_CACHE_DIR=$FABRIC OSM_TMP_DIR=$FABRIC fabric_run "$OPENSM" --once \
		--config /dev/null --log_file "$FABRIC/opensm.log" --dump_files_dir "$FABRIC") \
		>"$FABRIC/opensm.out" 2>&1 </dev/null 3>&- || fail 'opensm failed:' "$(<"$FABRIC/opensm.out")"
}

# fabric_console LINE...: returns once the simulator has obeyed them. For example:
#   'Unlink "leaf2"[8]'   'ReLink "leaf2"[8]', then fabric_manage
#   'Error "node8 mlx5_0"[1] 100 18' drops all queries for PortCounters; 29 is the extended ones
fabric_console() {
	local mark="mark $BASHPID $EPOCHREALTIME"
	printf '%s\n' "$@" "#$mark" 1<>"$FABRIC/console"
	eventually grep -qF "$mark" "$FABRIC/ibsim.log"
}

# fabric_set NODE PORT COUNTER=VALUE...: gives counters these values, by perfquery's names. Data is
# counted in words of 4 bytes: a 4xEDR link carries 3125000000 of them a second.
fabric_set() {
	local each lines=()
	for each in "${@:3}"; do
		case $each in
		*.*) ;;
		PortXmitData=* | PortRcvData=* | PortXmitPkts=* | PortRcvPkts=*) each=PortCountersExtended.$each ;;
		*) each=PortCounters.$each ;;
		esac
		lines+=("PerformanceSet \"$1\"[$2] $each")
	done
	fabric_console "${lines[@]}"
}

# fabric_attach NAME OPTION...: attach, for the fabric source. Every port has had its first reading.
fabric_attach() {
	spawn "$1" "$FABRIC/run" "$STEPSCOPE" record -s fabric -o "$1.jsonl" "${@:2}"
	await_line "$1" 'stepscope: tracing'
}
