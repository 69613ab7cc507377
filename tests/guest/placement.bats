#!/usr/bin/env bats
# First touches against move_pages, page for page, by both methods, on machines with several nodes.
#
# guest: -k 6.1
# further guest: -k 6.12
# guest: -k 6.12 -n bbmc
# shellcheck disable=SC2016,SC2154 # jq expands the filters; helpers.bash sets the variables

load ../helpers
load ../verifier
load lean

MTHP=/sys/kernel/mm/transparent_hugepage/hugepages-64kB/enabled

# One process that becomes env many times over, with an argument of several pages. The last exec
# has to wait for its program's file, which nothing has read yet. Linux 6.1 also copies the arguments
# for each folder of PATH in which the exec fails.
start_execs() {
	spawn execs sh -c 'echo "waiting: ready" >&2; read -r go;
		exec env env env env env env sha256sum --version "$0"' "$(printf %20000s '')"
	await_line execs 'waiting: ready'
	export EXECS=${pid[execs]}
}

# count_new_pages NAME: lets NAME run to its end, and leaves in NAME.out how many anonymous pages
# ftrace saw it get.
count_new_pages() {
	local tracing=/sys/kernel/tracing
	echo p:new_page folio_add_new_anon_rmap >$tracing/kprobe_events ||
		echo p:new_page page_add_new_anon_rmap >$tracing/kprobe_events
	echo "${pid[$1]}" >$tracing/set_event_pid
	echo 1 >$tracing/events/kprobes/new_page/enable
	finish "$1"
	grep -c new_page: $tracing/trace >"$1.out"
	echo 0 >$tracing/events/kprobes/new_page/enable
}

setup_file() {
	setup
	# Balancing would move pages before move_pages is asked about them.
	echo 0 >/proc/sys/kernel/numa_balancing
	echo 16 >/proc/sys/vm/nr_hugepages
	modprobe zram
	echo 16M >/sys/block/zram0/disksize
	mkswap -q /dev/zram0
	swapon /dev/zram0
	UNCACHED_FILE=$(command -v qemu-system-x86_64)
	export UNCACHED_FILE

	local cases=(local remote moving_thread unpinned mbind interleave scattered thp hugetlb
		shared_hugetlb copy_on_write private_file populate kernel_write shmem shared_once
		mapped_existing page_cache race shmem_race zero_page huge_zero_page write_protect
		migration collapse swap_in discard sleeping_thread exiting_thread unmapped_by_other
		overlapping_indexes mapped_twice)
	if [[ -e $MTHP ]]; then
		echo madvise >$MTHP
		cases+=(mthp)
	fi
	start placement "${cases[@]}"
	start_execs
	spied attach_both -p "${pid[placement]},$EXECS" -i 100ms
	play placement
	count_new_pages execs
	detach fentry tracepoint
	finish placement
	compare_placement fentry
	compare_placement tracepoint
}

exact() {
	local status=0
	placed fentry 0 "$@" || status=1
	placed tracepoint 0 "$@" && return $status
}

@test "the header names the method and the nodes, and the cases use every pair of nodes" {
	check fentry - 'source("memory").method | equals("fentry")'
	check tracepoint placement '(source("memory").method | equals("tracepoint")), lossless,
		([rows("node") | (.[] | select(.cpus != "").node) as $cpu
			| .[] | select(.memory_bytes > 0) | [$cpu, .node]]
		| (length | between(4; 9)),
		  equals($truth | map(select(.case == "remote")
			| [.cpu_node, .page_node]) | unique))'
}

@test "a page whose index has two addresses goes to the region that was touched" {
	exact overlapping_indexes mapped_twice
}

@test "local, remote, mbind, interleave and scattered pages; threads that move" {
	exact local remote mbind interleave scattered moving_thread unpinned
}

@test "transparent huge pages, and smaller large folios where the kernel has them" {
	exact thp
	[[ ! -e $MTHP ]] || exact mthp
}

@test "copy-on-write, populate, and pages that the kernel fills" {
	exact copy_on_write private_file populate kernel_write discard
}

@test "shmem, each page once" {
	exact shmem shared_once
}

@test "hugetlb, the page cache and pages that exist already, by fentry" {
	placed fentry 0 hugetlb shared_hugetlb page_cache mapped_existing
}

@test "racing threads: exact by fentry, within 2% by tracepoints" {
	placed fentry 0 race shmem_race
	placed tracepoint 2 race shmem_race
}

@test "zero pages, write-protect faults, migration, collapse and swap-in are not first touches" {
	exact zero_page huge_zero_page write_protect migration collapse swap_in
}

@test "the last pages of sleeping and exiting threads; memory from before the attach" {
	exact sleeping_thread exiting_thread unmapped_by_other resident
}

@test "the pages that exec fills are counted: arguments, stack and the start of .bss" {
	check_both execs '($truth[0] | between(100; 5000)),
		(of(env.EXECS) | rows("first_touch") | map(select(.backing == "anon"))
		| sum(.bytes) / 4096 | equals($truth[0]))'
}

@test "the memory source's programs all load, and are within the verifier's budget" {
	check_budget verifier
	check_guest_loaded verifier memory
}
