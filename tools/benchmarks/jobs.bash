# How much slower whole jobs run with the defaults.
# shellcheck shell=bash disable=SC2034,SC2154 # tools/bench reads the settings, and has pid

cases+=(transformer stream stream_huge)

case_transformer() {
	title="time per step of a small transformer's training loop, with the defaults"
	peer=untraced target=0.02
	spawn job /usr/bin/python3 "$top/tests/workloads/transformer.py" 20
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
