#!/usr/bin/env bats
# Policies, migrations, memory-only nodes and the nodes of real devices, by both methods.
#
# further guest: -k 6.1 -n bbm -g 1
# guest: -k 6.12 -n bbmc -g 1
# shellcheck disable=SC2016,SC2154 # jq expands the filters; helpers.bash sets the variables

load ../helpers

CGROUP=/sys/fs/cgroup/job
BESIDE='numactl --cpunodebind=1 --membind=1'
# The memory-only node.
FAR=$(sed 's/.*[-,]//' /sys/devices/system/node/has_memory)

# Balancing goes on moving other processes' pages after it is turned off, as they use those it has hidden.
migrated() {
	awk '{ count[$1] = $2 } END { print count["pgmigrate_success"] - count["numa_pages_migrated"] }' /proc/vmstat
}

# play_as NAME SCENE...: plays the scenes in the traced cgroup, under the command in $UNDER, and
# leaves the process at its last gate.
play_as() {
	# shellcheck disable=SC2086 # a command and its options
	spawn "$1" sh -c 'echo $$ >$0/cgroup.procs && exec "$@"' $CGROUP ${UNDER-} \
		"$WORKLOADS/policies" "${@:2}"
	await_line "$1" 'waiting: ready'
	play "$1"
	echo "${pid[$1]}" >"$1.pid"
}

# count_pages NAME COMMAND...: leaves in NAME.pages how many pages the kernel moved meanwhile.
count_pages() {
	local before
	before=$(migrated)
	"${@:2}"
	echo $(($(migrated) - before)) >"$1.pages"
}

setup_file() {
	setup
	echo 0 >/proc/sys/kernel/numa_balancing
	echo 0 >/proc/sys/vm/compaction_proactiveness
	echo madvise >/sys/kernel/mm/transparent_hugepage/enabled
	echo 18 >/proc/sys/vm/nr_hugepages
	modprobe -a virtio_gpu dummy rdma_rxe
	ip link add d0 type dummy
	rdma link add rxe0 type rxe netdev d0
	echo +cpuset +memory >/sys/fs/cgroup/cgroup.subtree_control
	mkdir $CGROUP
	# As a container has it: the same device under another name.
	cp -a /dev/dri/renderD128 /dev/gpu
	attach_both --cgroup $CGROUP -s memory,numa,-stacks -i 500ms

	play_as threads threads
	finish threads
	count_pages moves play_as moves moves
	finish moves
	play_as collapse collapse
	finish collapse
	play_as far far_memory /dev/gpu /dev/infiniband/uverbs0
	await_row fentry '.kind == "device_node"'
	await_row tracepoint '.kind == "device_node"'
	finish far

	echo 1 >/proc/sys/kernel/numa_balancing
	play_as balancing balancing
	echo 0 >/proc/sys/kernel/numa_balancing
	finish balancing

	play_as cpuset
	count_pages cpuset confine
	finish cpuset
	play_twins
	detach fentry tracepoint
}

# Last, since any compaction after their huge pages would count among the kernel's migrations.
play_twins() {
	echo >$CGROUP/cpuset.mems
	echo >$CGROUP/cpuset.cpus
	# In real time, so that the scheduler does not move it back from a CPU that a tracer is using.
	UNDER='chrt -f 1 numactl --cpunodebind=0,1' play_as unpinned wander
	finish unpinned
	UNDER='chrt -f 1 numactl --cpunodebind=1' play_as pinned wander
	finish pinned
	UNDER='numactl --cpunodebind=0' play_as apart buffer /dev/gpu
	UNDER="$BESIDE" play_as beside buffer /dev/gpu
	for name in apart beside; do
		for method in fentry tracepoint; do
			eventually grep -q "\"device_node\".*\"pid\":${pid[$name]}," $method.jsonl
		done
		finish $name
	done
}

# A kernel thread moves the pages, and the write waits for it.
confine() {
	echo "$FAR" >$CGROUP/cpuset.mems
	echo 1 >$CGROUP/cpuset.cpus
	await_row fentry ".cpus == \"1\" and .allowed_nodes == \"$FAR\""
	await_row tracepoint ".cpus == \"1\" and .allowed_nodes == \"$FAR\""
}

# check_scene METHOD NAME FILTER: FILTER gets the rows of that process, $pages and $far.
check_scene() {
	local pages=0
	[[ ! -e $2.pages ]] || pages=$(<"$2.pages")
	jq -s -L "$TESTS/jq" --slurpfile truth "$2.out" --argjson pages "$pages" --argjson far "$FAR" \
		"include \"recording\"; include \"numa\"; of($(<"$2.pid")) | [$3] | verdict" "$1.jsonl"
}

check_scenes() {
	check_scene fentry "$@"
	check_scene tracepoint "$@"
}

@test "each method runs, and loses nothing" {
	check fentry - '(source("numa").method | equals("fentry")), lossless'
	check tracepoint - '(source("numa").method | equals("tracepoint")), lossless'
}

# In these guests CPU N is the one of node N.
@test "each state of short-lived threads, with the nodes of their CPUs" {
	check_scenes threads 'threads_as($truth),
		(rows("thread") | map(select(.policy == "local") | .cpu_nodes) | unique | equals($truth | map(select(.policy == "local").cpus)))'
}

@test "small, shared, huge and hugetlb pages, moved by their owner and by another process" {
	check_scenes moves '(rows("migration") | routes | equals($truth | routes)),
		(rows("migration") | sum(.bytes) / 4096 | between(1; $pages + 2))'
}

@test "a collapse across nodes is seen by fentry, and named as unseen by tracepoints" {
	check_scene fentry collapse 'rows("migration") | routes | equals($truth | routes)'
	check tracepoint - 'source("numa").blind | any(test("collapsed"))'
}

@test "NUMA balancing" {
	check_scenes balancing '($truth | sum(.bytes // 0)) as $seen
		| rows("migration") | map(select(.cause == "balancing" and .to_node == 1))
		| sum(.bytes) | between($seen; 6 * 1048576)'
}

# The kernel's two counters do not rise at quite the same moment.
@test "a cpuset's change: the thread's row, and the pages that a kernel thread moves" {
	check_scenes cpuset '(rows("thread") | last | [.cpu_nodes, .allowed_nodes] | equals(["1", "\($far)"])),
		(rows("migration") | (map([.cause, .to_node]) | unique | equals([["syscall_or_cpuset", $far]])),
		 (sum(.bytes) / 4096 | between([$pages - 2, 1] | max; $pages + 2)))'
}

@test "devices have the node that sysfs gives, or none" {
	local address
	address=$(basename "$(dirname "$(realpath /sys/bus/virtio/drivers/virtio_gpu/virtio*)")")
	check_scenes far 'rows("device_node") | map([.device, .name, .pci_address, .node, .cpus]) | sort
		| equals([["/dev/dri/renderD128", null, "'"$address"'", 1, "1"],
			  ["/dev/infiniband/uverbs0", "rxe0", null, null, null]])'
}

# reports_on METHOD NAME...: prints the report on each of those processes, taken alone.
reports_on() {
	local name
	for name in "${@:2}"; do
		grep -vP "\"pid\":(?!$(<"$name.pid"),)" "$1.jsonl" >"$name.alone"
		"$STEPSCOPE" report -f json "$name.alone"
	done
}

@test "unpinned_threads: a thread that is moved between nodes, and not once it is bound" {
	reports_on fentry unpinned pinned >found.jsonl
	check found - 'map(.findings) | (map(map(.rule)) | equals([["unpinned_threads"], []])), (.[0][0]
		| (.details.strayed_bytes / 1048576 | between(16; 33)),
		  (.advice | matches("numactl --cpunodebind=[01] ")))'
}

@test "wrong_device_node: a process on another node than its GPU, and not with the advised flags" {
	reports_on tracepoint apart beside >found.jsonl
	check found - 'map(.findings) | (map(map(.rule)) | equals([["wrong_device_node"], []])), (.[0][0]
		| (.details | [.device, .node, .thread_nodes] | equals(["/dev/dri/renderD128", 1, "0"])),
		  (.details.far_bytes / 1048576 | between(32; 34)),
		  (.advice | matches("'"$BESIDE"' ")))'
}

@test "the summary: memory that a policy sent to a memory-only node is no finding" {
	"$STEPSCOPE" report fentry.jsonl >summary
	contains summary '^ +memory only$'
	contains summary '^  renderD128 +[0-9a-f:.]+ +1 +policies \(pid [0-9]+\) +0 +'"$FAR"' \('
	contains summary '^Migrated '
	"$STEPSCOPE" report -f json tracepoint.jsonl >summary.json
	jq -e '(.findings | map([.rule, .details.processes])) == [["unpinned_threads", 1]]
		and .memory.directed_bytes >= 24 * 1048576' summary.json
}
