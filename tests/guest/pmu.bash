# Makes up a PMU that samples memory.

PMUS=/sys/bus/event_source/devices

# Guests have no PMU. This one's mem-loads is the software event for a minor fault, which has a data
# address too, and its auxiliary event is the dummy. describe_pmu NAME CPUS [TERMS]
describe_pmu() {
	mountpoint -q $PMUS || mount -t tmpfs tmpfs $PMUS
	mkdir -p "$PMUS/$1"/{events,format}
	echo 1 >"$PMUS/$1/type"
	echo "$2" >"$PMUS/$1/cpus"
	echo config:0-1 >"$PMUS/$1/format/event"
	echo config:2-7 >"$PMUS/$1/format/umask"
	echo config1:0-15 >"$PMUS/$1/format/ldlat"
	echo "${3-event=0x1,umask=0x1,ldlat=3,period=1}" >"$PMUS/$1/events/mem-loads"
}

hide_pmus() {
	! mountpoint -q $PMUS || umount $PMUS
}
