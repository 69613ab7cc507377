#!/usr/bin/env bats
# The BPF programs against this kernel's verifier. The guests load those that are left out here.
# shellcheck disable=SC2154 # helpers.bash sets the variables

load helpers
load verifier

@test "the programs that trace one process by tracepoints are within the verifier's budget" {
	start mpi_unknown.OTHER
	spy_on_silence -p "${pid[mpi_unknown.OTHER]}" --method tracepoint -s +cpu,+heap --events --step py:step
	check_budget verifier
	check_all_loaded verifier '.* fentry_.*|access|calibrate|numa move_.*|tracker on_cgroup_move|(calls|heap) on_(multi_)?probe|heap (tp_mmap_exit|on_thread_exit)'
}
