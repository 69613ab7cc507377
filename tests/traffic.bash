# Plants steady traffic in the simulated fabric. Load it after fabric.bash.

# traffic_start FLOW...: raises counters with the clock until traffic_stop. A FLOW is one of
#   'NODE:PORT:xmit:PERCENT'  'NODE:PORT:rcv:PERCENT'   of a 4xEDR link
#   'NODE:PORT:wait:TICKS'                              a second
# Only the port named counts it. Each value follows from the time, so a delay does not add up: it
# moves its own length of traffic from one reading to the next. Call it before the attach. Leave a
# margin for that: up to 125% of a link is recorded as 100%.
traffic_start() {
	# Each flow starts anew from 0, before anything reads it.
	traffic_write 0 "$@"
	fabric_console
	(
		trap - DEBUG ERR
		renice -n -15 -p "$BASHPID" "$FABRIC_PID" || true
		local start=${EPOCHREALTIME/[.,]/} nothing
		exec {nothing}<> <(:)
		while kill -0 "$FABRIC_PID"; do
			traffic_write $((${EPOCHREALTIME/[.,]/} - start)) "$@"
			read -rt 0.01 -u "$nothing" || true
		done
	) >/dev/null 2>&1 </dev/null 3>&- &
	TRAFFIC_PID=$!
	disown
}

traffic_stop() {
	[[ -z ${TRAFFIC_PID-} ]] || kill -KILL "$TRAFFIC_PID" 2>/dev/null || true
	TRAFFIC_PID=
}

# traffic_write MICROSECONDS FLOW...
traffic_write() {
	local flow amount counter port
	for flow in "${@:2}"; do
		amount=${flow##*:} flow=${flow%:*}
		counter=${flow##*:} flow=${flow%:*}
		port=${flow##*:}
		case $counter in
		xmit) counter=PortCountersExtended.PortXmitData=$(($1 * 3125 * amount / 100)) ;;
		rcv) counter=PortCountersExtended.PortRcvData=$(($1 * 3125 * amount / 100)) ;;
		wait) counter=PortCounters.PortXmitWait=$(($1 * amount / 1000000)) ;;
		esac
		printf 'PerformanceSet "%s"[%s] %s\n' "${flow%:*}" "$port" "$counter"
	done 1<>"$FABRIC/console"
}
