#!/bin/bash
# Write the first inputs of a harness. BUILD names the build folder, from the repository's top.
#
# usage: tests/fuzz/seeds.sh NAME FOLDER
# shellcheck disable=SC2016,SC2317 # jq has its own variables; NAME chooses the function
set -euo pipefail

tests=$(realpath "$(dirname "$0")/..")
build=$(cd "$tests/.." && realpath "${BUILD:-build}")
count=0

# Makes the output of a command the next seed.
seed() {
	count=$((count + 1))
	"$@" >"seed-$count"
}

# 64 bits each, little-endian. A word that starts with = is text, and ends with a NUL.
words() {
	local word shift byte
	for word; do
		[[ $word != =* ]] || { printf '%s\0' "${word#=}" && continue; }
		for shift in {0..56..8}; do
			printf -v byte '\\x%02x' $((word >> shift & 255))
			printf %b "$byte"
		done
	done
}

# files PATH CONTENT...: as tree.h takes them, once for each of some numbers in the place of @.
files() {
	local number
	for number in 1 2 9000000000000000 9223372036854775807 18446744073709551615 -1; do
		printf '\f%s\n%b\n' "${@//@/$number}" '' ''
	done
}

cluster() {
	"$build/workloads/made_up_cluster" cluster "$@" >/dev/null
	cat cluster/*
	rm -r cluster
}

run() { jq -cn -L "$tests/jq" 'include "runs"; run("a"; 12; ["memory", "calls", "heap"]; '"$1)"; }

fabric() {
	run empty | head -n 1
	jq -cn --argjson leaves 2 --argjson adapters 2 --argjson spines 1 --argjson seconds 5 \
		--argjson noise 0.1 -f "$tests/jq/made_up_fabric.jq"
}

# Each kind, with every field that the schema gives it.
every_kind() {
	"$build/stepscope" schema | jq -c -f "$tests/fuzz/every_kind.jq"
}

recording() {
	seed cat "$tests/recordings/format-1.jsonl"
	seed gzip -nc seed-1
	seed zstd -qc seed-1
	seed every_kind
	seed cluster hosts=2 ranks=4 steps=6 late=1
	seed cluster hosts=2 ranks=2 steps=4 enqueue=1 events=1 offset_us=900 lossy=1
	seed cluster hosts=1 ranks=2 steps=12 stepless=1 numbered=1
	seed run 'allreduces(12; 5), heap(12; 900000; {}), touches(12; 1; 1e9), gpu(12; 0.2)'
	seed fabric
}

spec() {
	seed printf 'libm.so:cos\n/lib/libm.so.6'
	seed printf 'py:Adam.step\n'
	seed printf 'range:a:b\n'
	seed printf 'ns::f<int>(char const*)\n_ZN2ns1fIiEEvPKc.isra.0'
	seed printf 'a.so:::T::operator<<[abi:cxx11]\n_ZN1TlsB5cxx11Ei@@V1'
	seed printf '=T::T\n_ZN1TC2Ev'
	seed printf 'solver::step\n__solver_MOD_step._omp_fn.0'
	seed printf 'a::f\n_ZN1a1f17h0123456789abcdefE'
}

values() {
	local text
	for text in 4096 1GiB 1h30m 1.5ms 2026-01-02T03:04:05.6+01:00 @1767323045.5 +10s 09:15:30Z \
		0-3,8,10-200 127.0.0.1:9400 '[::1]:80' 'a-%h-%t%%.jsonl' $'\e\xff\xe2\x80\xae'; do
		seed printf %s "$text"
	done
}

control() {
	seed printf '%s\0' stepscope-ctl-1 start 0 1 1 4026531836 4026531841 2 1000 1000 /a -p 42
	seed printf '%s\0' stepscope-ctl-1 stop 3 0 0 0 0 0 '' '' ''
}

python_lines() {
	seed printf '\1\0\0\0\x06\x01\x04\x80\xfe\xff'
	seed printf '\1\0\0\0\x80\x00\xd8\x04\x09\xe8\x43\x01\xf0\x03\x01\x01\x01\xf8'
}

elf() {
	seed cat "$build/tests/fixtures/sites.plain"
	seed cat "$build/tests/fixtures/sites.unindexed"
	seed cat "$build/tests/fixtures/sites.go"
}

prologue() {
	seed printf '\xf3\x0f\x1e\xfa\x55\x48\x89\xe5\x48\x83\xec\x20\xe8\0\0\0\0\xc9\xc3'
	seed printf '\x48\x85\xff\x74\x05\x48\xff\xcf\xeb\xf6\xff\xe0'
	seed printf '\x49\x3b\x66\x10\x76\x03\x55\x5d\xc3\xe8\0\0\0\0\xeb\xf0'
	# A switch through a table of two offsets.
	seed printf %b '\x83\xff\x01\x77\x12\x89\xff\x48\x8d\x15\x0b\0\0\0\x48\x63\x04\xba\x48\x01\xd0' \
		'\xff\xe0\xc3\xc3\xfe\xff\xff\xff\xff\xff\xff\xff'
}

rules() {
	local operation
	seed words 2 1 16 5 0x92 7 16 0x100 0 0 0x9c 0 0 0x23 0 -8 0x102 16 0
	for operation in 0x06 {18..47} 0x94 0x96; do
		seed words 2 0 16 5 0x10 0 -1 0x92 7 8 0x10 0 3 "$operation" 0 1 0x100 0 0
	done
}

replies() {
	seed words 0 0 1 =libf.so 0 1 =f 64 8 0 0 0 2 70 0 80 1 0
	seed words 0 4 =0123456789abcdef =f.debug
	seed words 0 3 =0123456789abcdef =../dwz/f.debug
	seed words 1 0 1 2 =g 1 =ff 2
	seed words 2 0 1 '=f(int)'
	seed words 3 0 1 1 8192 40 0 0
	seed words 4 0 1 2 4096 64 =a 8192 64 =b
	seed words 5 0 1 2 =inner =a.h 3 =f =a.c 10
}

channel() {
	seed words 0 3 2 0 0 0x1040 0x810c0 0 0
	seed words 65534 4 3 1 1 -1 0x1100 0 0x2010 4 9 1 1 0x1008 0 0 0
}

devices() {
	local card=sys/class/drm/card0/device
	seed files port/state '4: ACTIVE' port/link_layer InfiniBand port/rate '@00 Gb/sec (4X HDR)' \
		port/counters/port_xmit_data @000 port/counters/symbol_error @ port/hw_counters/rx_bytes @00
	seed files $card/uevent 'DRIVER=amdgpu\nPCI_ID=1002:74A1\nPCI_SLOT_NAME=0000:03:00.0' \
		$card/gpu_busy_percent 87 $card/mem_info_vram_total @ $card/mem_info_vram_used @000 \
		$card/ras/umc_err_count 'ue: 1\nce: @' $card/hwmon/hwmon0/name amdgpu \
		$card/hwmon/hwmon0/temp1_input 61500 $card/hwmon/hwmon0/power1_input @
	seed files $card/uevent 'DRIVER=xe\nPCI_ID=8086:56A0\nPCI_SLOT_NAME=0000:03:00.0' \
		$card/hwmon/hwmon0/name xe $card/hwmon/hwmon0/energy1_input @000 \
		$card/tile0/gt0/freq0/act_freq 2850 \
		proc/1/fdinfo/3 'pos:\t0\ndrm-client-id:\t1\ndrm-pdev:\t0000:03:00.0\ndrm-resident-vram0:\t@ MiB
drm-engine-compute:\t@000 ns\ndrm-engine-capacity-compute:\t4\ndrm-cycles-ccs:\t@00\ndrm-total-cycles-ccs:\t@000'
	seed files proc/devices 'Character devices:\n195 nvidia\n\nBlock devices:\n8 sd' \
		sys/dev/char/195:0/uevent DEVNAME=nvidia0
}

procfs() {
	local node=sys/devices/system/node id
	printf -v id 'ab%062d' 1
	seed files $node/online 0-1 $node/node0/cpulist 0 $node/node1/cpulist 1-2 \
		$node/node0/meminfo 'Node 0 MemTotal: @ kB\nNode 0 MemFree: @00 kB' \
		proc/meminfo 'MemTotal: @ kB\nMemFree: @0 kB\nMemAvailable: 50 kB\nCached: 30 kB' \
		proc/stat 'cpu  9 9 9 9 9 9 9 9\ncpu0 @0 0 @0 @0 @ @ @ @ 0 0\ncpu1 @00 0 0 0 0 0 0 0' \
		proc/pressure/io 'some avg10=1.00 total=@000\nfull avg10=2.00 total=@00'
	seed files proc/net/dev 'Inter-|\n face |\n eth0: @00 @ @ @ 0 0 0 0 @00 @ @ @ 0 0 0 0' \
		sys/class/net/eth0/type 1 sys/class/net/eth0/speed @000 sys/class/net/eth0/device/uevent '' \
		proc/diskstats ' 8 0 sda @ 0 @0 @ @ 0 @0 @ 0 @00 0' sys/block/sda/diskseq 1
	seed files proc/self/mountinfo '1 0 8:1 / / rw shared:1 - ext4 /dev/sda1 rw
2 1 0:9 / /n\\0134040s rw - nfs4 s:/x rw\n3 1 0:7 / /dev/shm rw - tmpfs  ro' \
		proc/self/mountstats 'device s:/x mounted on /n\\0134040s with fstype nfs4 statvers=1.1
\tage:\t@\n\tbytes:\t1 2 3 4 @000 @00 7 8\n\tper-op statistics\n\t READ: @ @0 0 1 1 1 @0 1 0\n'
	seed files pmus/cpu/type 4 pmus/cpu/format/event config:0-7,32-35 pmus/cpu/format/ldlat config1:0-15 \
		pmus/cpu/events/mem-loads event=0xcd,ldlat=3 pmus/cpu/events/mem-loads-aux event=0x03
	seed files proc/1/cgroup "3:cpu,memory:/slurm/uid_0/job_7/step_0\n0::/../kubepods/pod0f343b0931126a20f133d67c2b018a3b/docker-$id.scope" \
		proc/1/environ 'mpirun\0RANK=@\0SLURM_PROCID=3\0SLURM_JOB_ID=7\0WORLD_SIZE=8\0' \
		proc/1/auxv '\07\0\0\0\0\0\0\0\01\0\0\0\0\0\0\0' proc/1/maps '6000-8000 r-xp 0 08:01 5 /lib/ld.so'
	seed files "var/lib/docker/containers/$id/config.v2.json" '{"Name":"/web"}' \
		var/lib/containers/storage/overlay-containers/containers.json '[{"id":"'"$id"'","names":["db"]}]' \
		run/crun/a/status '{"cgroup-path":"/a","bundle":"/b"}' \
		run/runc/b/state.json '{"cgroup_paths":{"":"/sys/fs/cgroup/b"}}' \
		b/config.json '{"annotations":{"io.kubernetes.cri.sandbox-name":"p"}}'
}

[[ $# == 2 && -f $tests/fuzz/$1_fuzz.c ]] || { echo "usage: $0 NAME FOLDER" >&2; exit 2; }
cd "$2"
"$1"
