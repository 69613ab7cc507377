#!/bin/bash
# Runs in an arm64 guest: traces the workloads, and leaves recordings and truths for guests.bats.
# The checks stay outside, since emulation would slow them a hundredfold.
#
# usage: play.bash FOLDER METHOD...
# shellcheck disable=SC2154 # helpers.bash sets the variables
set -eu

# shellcheck source=/dev/null
source "$PWD/tests/helpers.bash"
results=$PWD/$1 methods=("${@:2}")
cd "$(mktemp -d)"
trap 'cp ./*.{err,jsonl,out} "$results"' EXIT

echo 0 >/proc/sys/kernel/numa_balancing
echo 0 >/proc/sys/vm/compaction_proactiveness
echo madvise >/sys/kernel/mm/transparent_hugepage/enabled
echo 12 >/proc/sys/vm/nr_hugepages
modprobe vgem
modprobe zram
echo 16M >/sys/block/zram0/disksize
busybox mkswap /dev/zram0 >/dev/null
busybox swapon /dev/zram0
page=$(($(busybox awk '/^KernelPageSize/ { print $2; exit }' /proc/self/smaps) * 1024))

cases=(local remote moving_thread unpinned mbind interleave scattered thp hugetlb shared_hugetlb
	copy_on_write private_file populate kernel_write shmem shared_once mapped_existing page_cache
	race shmem_race zero_page huge_zero_page write_protect migration collapse swap_in discard
	sleeping_thread exiting_thread unmapped_by_other overlapping_indexes mapped_twice)
UNCACHED_FILE=/usr/lib/aarch64-linux-gnu/libc.a start placement "${cases[@]}"
start steps 30 1000 1
start ioctls /dev/dri/renderD128 0xc0406400 5 /dev/dri/renderD128 0x40086409 3 \
	/dev/dri/renderD128 0xc0106441 2 pipe 0x541b 6 invalid 0x541b 7
start policies few_moves
spawn touch_sites "$WORKLOADS/touch_sites_$page" "$WORKLOADS/liblibrary_array.so"
await_line touch_sites 'waiting: ready'
jobs=(placement steps ioctls policies touch_sites) pids=
for name in "${jobs[@]}"; do
	pids+=${pids:+,}${pid[$name]}
	echo "${pid[$name]}" >"$results/$name.pid"
done

# A tracer per method, so that both see the same run. The first finds its own.
choice=auto
for method in "${methods[@]}"; do
	spawn "$method" env VERIFIER_ROWS=verifier.jsonl LD_PRELOAD="$WORKLOADS/libverifier_spy.so" \
		"$STEPSCOPE" record -o "$method.jsonl" --method $choice -p "$pids" \
		--step begin_step --launch launch_kernel
	choice=tracepoint
done
for method in "${methods[@]}"; do await_line "$method" 'stepscope: tracing'; done
for name in "${jobs[@]}"; do play "$name"; done
detach "${methods[@]}"
for name in "${jobs[@]}"; do finish "$name"; done

VERIFIER_ROWS=verifier.jsonl LD_PRELOAD=$WORKLOADS/libverifier_spy.so \
	record --inject --method "${methods[0]}" -s heap,stacks -- "$WORKLOADS/malloc_pairs" 1
