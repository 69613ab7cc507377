# How much slower whole jobs run with the defaults.
# shellcheck shell=bash disable=SC2034,SC2154 # tools/bench reads the settings, and has pid

cases+=(transformer cnn lammps stream stream_huge)

# has_rows KIND: in the latest recording.
has_rows() {
	grep -q "\"kind\":\"$1\"" tracer.jsonl || die "stepscope recorded no $1, which would flatter it"
}

case_transformer() {
	title="time per step of a small transformer's training loop, with the defaults"
	peer=untraced target=0.01 warms=true
	spawn job /usr/bin/python3 "$top/tests/workloads/transformer.py" 12
}

run_transformer() {
	measure_case transformer
	has_rows step
}

case_cnn() {
	title="time per step of a CNN's training loop that faults 100,000 times a second, with the defaults"
	peer=untraced target=0.06 warms=true sited=true
	spawn job /usr/bin/python3 "$top/tests/workloads/cnn.py" 12 100000
}

run_cnn() {
	local rate
	measure_case cnn
	has_rows step
	rate=$(jq -s 'map(select(.tracer == "untraced").faults_per_s) | sort | .[length / 2 | floor]' samples)
	((rate >= 100000)) || die "the CNN faulted only $rate times a second, which would flatter stepscope"
	echo "  untraced, it faults $rate times a second"
}

# With a rank on each of two CPUs, a machine that has no more makes the job pay for the tracer too.
# The batch that warms up outlasts the reading of symbols, which is done once.
case_lammps() {
	type -P lmp >/dev/null || die "LAMMPS is not installed; run: sudo apt-get install lammps"
	title='time per step of LAMMPS with 32,000 atoms in two MPI ranks, with the defaults'
	peer=untraced target=0.01 warms=true
	# mpirun listens on every interface, so it gets a network of its own.
	spawn job unshare --net --pid --kill-child --mount-proc \
		sh -c 'ip link set lo up && mount -t tmpfs shm /dev/shm && TMPDIR=/dev/shm exec "$@"' sh \
		"$top/tests/workloads/lammps.bash" 2 200
}

run_lammps() {
	measure_case lammps
	has_rows collective
}

case_stream() {
	title="time to touch 4 GiB and run STREAM's triad over it 10 times, with the defaults"
	peer=untraced target=0.05 sited=true warms=true
	spawn job env "$@" "$WORKLOADS/triad" parallel 4096 10
}

case_stream_huge() {
	case_stream GLIBC_TUNABLES=glibc.malloc.hugetlb=1
	title+=', on transparent huge pages'
}
