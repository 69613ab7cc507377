# Builds containers' roots in a guest, and checks that a trace holds one container's work alone.
# shellcheck disable=SC2016,SC2154 # jq expands the filters; helpers.bash sets the variables

CGROUPS=/sys/fs/cgroup
LAB=/run/lab
PROBES=(--step begin_step --launch launch_kernel)

# tools/setup only unpacks the engines and Slurm, so that they exist nowhere but in guests.
install_packages() {
	local packages=~root/.cache/stepscope/guest-packages
	[[ $HOSTNAME == guest ]] || fail 'this changes the machine; run it with tools/test'
	[[ -d $packages ]] || fail 'run tools/setup test first'
	# Other users may not look into root's home.
	mount --bind --mkdir "$packages" $LAB/packages
	cp -rsf $LAB/packages/usr/{bin,sbin,lib} /usr/
	PATH=/usr/sbin:/usr/bin
}

# make_image WORKLOAD...: $LAB/image holds them, their libraries and a shell.
make_image() {
	local name
	mkdir -p $LAB/image/{bin,dev,etc,proc,sys}
	for name; do cp "$WORKLOADS/$name" $LAB/image/bin/; done
	cp "$(command -v busybox)" $LAB/image/bin/sh
	ldd "$WORKLOADS/$1" | grep -o '/[^ ]*' | xargs cp -L --parents -t $LAB/image
}

# make_root NAME: $LAB/NAME/rootfs is an overlay on the image, as engines make it.
make_root() {
	mkdir -p "$LAB/$1"/{rootfs,upper,work}
	mount -t overlay -o "lowerdir=$LAB/image,upperdir=$LAB/$1/upper,workdir=$LAB/$1/work" \
		overlay "$LAB/$1/rootfs"
}

# run_container RUNTIME NAME CGROUP COMMAND...: spawns it under NAME, which is also its ID.
run_container() {
	make_root "$2"
	jq -n --arg cgroup "$3" --args '{
		ociVersion: "1.0.0",
		root: {path: "rootfs"},
		process: {args: $ARGS.positional, cwd: "/", env: ["PATH=/bin"], user: {uid: 0, gid: 0}},
		mounts: [{destination: "/proc", type: "proc", source: "proc"},
			{destination: "/dev", type: "tmpfs", source: "tmpfs"}],
		linux: {cgroupsPath: $cgroup, namespaces: [{type: ("pid", "mount", "ipc", "uts")}]}
	}' "${@:4}" >"$LAB/$2/config.json"
	spawn "$2" "$1" run --bundle "$LAB/$2" "$2"
}

await_ready() {
	local name
	for name; do await_line "$name" 'waiting: ready'; done
}

# play_all NAME...: lets started workloads work at the same time.
play_all() {
	local name
	for name; do open_gate "$name"; done
	for name; do await_line "$name" 'waiting: done'; done
}

finish_all() {
	local name
	for name; do open_gate "$name"; done
	for name; do reap "$name"; done
}

# trace_one OPTION ARGUMENT NAME...: a tracer for the first NAME, while all these workloads work.
trace_one() {
	attach "$3.trace" "${PROBES[@]}" "$1" "$2"
	play_all "${@:3}"
	detach "$3.trace"
}

# holds_only NAME FIELDS: NAME.trace has exactly the work that the finished steps workload NAME
# reported, and one process, whose row has the fields of the jq object FIELDS.
holds_only() {
	check "$1.trace" "$1" 'steps_hold_their_work($truth), totals_agree($truth), lossless,
		(rows("process") | length | equals(1)),
		(rows("process")[0] as $row | '"$2"' | . as $fields
			| with_entries(.value = $row[.key]) | equals($fields))'
}

# compare_runtimes NAME CHOSEN OTHER: a container of each runtime runs the same file.
compare_runtimes() {
	run_container "$2" "$1" "/lab/$1" steps 7 0
	run_container "$3" "$1-2" "/lab/$1-2" steps 11 0
	await_ready "$1" "$1-2"
	trace_one --container "$1" "$1" "$1-2"
	finish_all "$1" "$1-2"
	holds_only "$1" "{container: \"$1\", cgroup: \"/lab/$1\", ns_pid: 1}"
}

# move_in_and_out HIERARCHY: a process with two threads joins a new child of a container's cgroup
# and works; another leaves the container and works.
move_in_and_out() {
	run_container crun host /lab/host ioctls
	start steps 9 0
	spawn leaver "$WORKLOADS/steps" 5 0
	await_ready host leaver
	mkdir "$1/lab/host/early"
	echo "${pid[leaver]}" >"$1/lab/host/early/cgroup.procs"
	attach trace --container host -i 100ms
	mkdir "$1/lab/host/late"
	echo "${pid[leaver]}" >"$1/cgroup.procs"
	echo "${pid[steps]}" >"$1/lab/host/late/cgroup.procs"
	await_row trace ".kind == \"process\" and .pid == ${pid[steps]}"
	export JOINER=${pid[steps]} LEAVER=${pid[leaver]}
	play_all steps leaver host
	detach trace
	finish_all steps leaver
	finish host
	check trace steps '(ioctls_by_pid | equals([[(env.JOINER | tonumber), ($truth | sum(.ioctls))]])),
		(rows("first_touch") | sum(.bytes) | equals($truth | sum(.first_touch_bytes))),
		(rows("first_touch") | map(.tid) | unique | length | equals(2)),
		(of(env.JOINER) | rows("process") | map([.origin, .container, .cgroup])
			| equals([["moved", "host", "/lab/host/late"]])),
		(of(env.LEAVER) | rows("process") | length | equals(1))'
}

# mount_v1 CONTROLLERS...: puts a v1 hierarchy for each in the place of v2.
mount_v1() {
	local controllers
	umount $CGROUPS
	mount -t tmpfs tmpfs $CGROUPS
	for controllers; do
		mkdir "$CGROUPS/$controllers"
		mount -t cgroup -o "$controllers" cgroup "$CGROUPS/$controllers"
	done
}

# daemon COMMAND...: runs it without the descriptors that bats waits for. It ends with the guest.
daemon() (
	for fd in /proc/self/fd/*; do
		fd=${fd##*/}
		((fd < 3)) || exec {fd}>&-
	done
	setsid --fork "$@" </dev/null >"$1.log" 2>&1
)

# serve SOCKET COMMAND...: starts a daemon, and waits for its socket.
serve() {
	local deadline=$((SECONDS + PATIENCE))
	daemon "${@:2}"
	until [[ -S $1 ]]; do
		((SECONDS < deadline)) || fail "$2 did not start:" "$(<"$2.log")"
		sleep 0.2
	done
}
