#!/usr/bin/env bats
# The library's malloc above each allocator: its counts, and that a job does the same with it.
# shellcheck disable=SC2016,SC2154 # jq and sh expand their scripts; the helpers set the variables

load helpers
load heap
load inject

JEMALLOC=libjemalloc.so.2
TCMALLOC=libtcmalloc_minimal.so.4
# The words before each of is_unchanged's runs.
AROUND=()
export TCMALLOC_LARGE_ALLOC_REPORT_THRESHOLD=9000000000000000000

# outcome NAME COMMAND...: leaves both streams and the status in NAME.said. A library that the
# loader cannot preload shows there too.
outcome() {
	local status=0
	timeout "$PATIENCE" "${@:2}" </dev/null >"$1.said" 2>&1 || status=$?
	echo "status $status" >>"$1.said"
}

# is_unchanged STATUS PRELOAD COMMAND...: whether the library is absent, idle or traced.
is_unchanged() {
	local status=$1 preload=$2
	shift 2
	outcome plain "${AROUND[@]}" env LD_PRELOAD="$preload" "$@"
	same "$(tail -n 1 plain.said)" "status $status"
	outcome idle "${AROUND[@]}" env LD_PRELOAD="$LIBRARY $preload" "$@"
	diff plain.said idle.said
	outcome tracer "${AROUND[@]}" "$STEPSCOPE" record -o trace.jsonl --inject -s heap -- \
		sh -c '"$@" >traced.said 2>&1; echo "status $?" >>traced.said' \
		sh env LD_PRELOAD="$LIBRARY $preload" "$@"
	contains tracer.said '^status 0$'
	diff plain.said traced.said
}

# churn_is_unchanged PRELOAD COMMAND...
churn_is_unchanged() {
	is_unchanged 7 "$@"
	contains plain.said '^caught 3, handled 6, nothrow \(nil\)$'
	# Each short thread has a vector of 100 bytes, whether or not it finds a slot.
	check trace - 'rows("heap_sizes") | map(select(.size_class_bytes == 64)) | sum(.allocations) > 2100'
}

# forms_are_counted PRELOAD
forms_are_counted() {
	spawn heap env LD_PRELOAD="$LIBRARY $1" "$WORKLOADS/heap" c_forms cpp_forms failures chains \
		tiny leaks threads throws
	await_line heap 'waiting: ready'
	contains "/proc/${pid[heap]}/maps" "$1"
	trace heap -s heap --heap-period 1 --ring-size 32M
	check_heap 'scenes_agree($truth | map(del(.sums.realloc_chains, .sums.longest_chain)); 10),
		(source("heap").method | equals("library")),
		(($truth[] | select(.sums.bytes)) as $scene
			| map(select(.tid == $scene.tid)) | allocated("heap_sizes")
			| equals([$scene.sums.allocations, $scene.sums.bytes]))'
}

@test "above glibc, every form is counted once" {
	forms_are_counted libc.so.6
}

@test "above jemalloc, every form is counted once" {
	forms_are_counted $JEMALLOC
}

@test "above tcmalloc, every form is counted once" {
	forms_are_counted $TCMALLOC
}

@test "fork, exec, dlopen, signals and thread exit are unchanged above glibc" {
	churn_is_unchanged '' "$WORKLOADS/churn"
}

@test "they are unchanged above jemalloc" {
	churn_is_unchanged $JEMALLOC "$WORKLOADS/churn"
}

@test "they are unchanged above tcmalloc" {
	churn_is_unchanged $TCMALLOC "$WORKLOADS/churn"
}

@test "they are unchanged in C++ that a C program loads, and where dlsym allocates" {
	churn_is_unchanged '' "$WORKLOADS/churn_host" "$WORKLOADS/libchurn.so"
	outcome hungry env LD_PRELOAD="$LIBRARY $WORKLOADS/libhungry_dlsym.so" \
		"$WORKLOADS/churn_host" "$WORKLOADS/libchurn.so"
	diff plain.said hungry.said
	outcome early env LD_PRELOAD="$LIBRARY $WORKLOADS/libearly_load.so" \
		EARLY="$WORKLOADS/libchurn.so" "$WORKLOADS/churn_host" "$WORKLOADS/libchurn.so"
	diff plain.said early.said
}

@test "a C program's plugin keeps its own new and delete" {
	is_unchanged 0 '' "$WORKLOADS/churn_host" "$WORKLOADS/libown_new.so"
	contains plain.said '^1 new, 1 delete$'
	check trace - 'rows("heap_sizes") | any(.size_class_bytes == 65536 and (.bytes | IN(70017, 70017 + 72704)))'
}

@test "the library does no harm where dlopen loads it" {
	outcome plain "$WORKLOADS/churn_host" "$WORKLOADS/libchurn.so"
	outcome late "$WORKLOADS/churn_host" "$LIBRARY" "$WORKLOADS/libchurn.so"
	contains late.said '^status 7$'
	diff plain.said late.said
}

@test "behind another allocator it does no harm, counts nothing, and says so" {
	local allocator
	for allocator in $JEMALLOC $TCMALLOC; do
		outcome plain env LD_PRELOAD="$allocator" "$WORKLOADS/churn"
		outcome behind env LD_PRELOAD="$allocator $LIBRARY" "$WORKLOADS/churn"
		diff plain.said behind.said
	done
	record --inject -- env LD_PRELOAD="$JEMALLOC $LIBRARY" "$WORKLOADS/heap" own_forms cpp_forms
	check trace trace '($truth | length | equals(2)),
		(rows("heap_sizes") | map(select(.tid | IN($truth[].tid))) | equals([])),
		(rows("note") | any(.message | test("allocates past libstepscope.so")))'
}

@test "a job goes on when its tracer is killed" {
	start_injected heap tiny threads throws
	attach trace -p "${pid[heap]}" -s heap --heap-period 1
	kill -KILL "${pid[trace]}"
	reap trace 137
	play heap
	finish heap
	same "$(wc -l <heap.out)" 5
}

# mpirun listens on every interface, so it and its tracer get a network of their own.
@test "an MPI job is unchanged" {
	AROUND=(unshare --net sh -c 'ip link set lo up && exec "$@"' sh)
	is_unchanged 0 '' unshare --pid --kill-child --mount-proc \
		sh -c 'mount -t tmpfs shm /dev/shm && TMPDIR=/dev/shm exec "$@"' sh \
		mpirun.openmpi --allow-run-as-root --oversubscribe --bind-to none --mca plm isolated \
		--mca ras ^slurm --mca pml ob1 --mca btl self,vader --mca mpi_yield_when_idle 1 -n 2 \
		"$WORKLOADS/mpi_buffers"
	contains plain.said '^25$'
	check trace - 'rows("heap_sizes") | map(select(.size_class_bytes == 2097152)) | group_by(.pid)
		| map(select(sum(.bytes) >= 5 * 2400008)) | length | equals(2)'
}

@test "NumPy and PyTorch are unchanged" {
	is_unchanged 0 '' /usr/bin/python3 "$TESTS/workloads/tensors.py"
	contains plain.said '^RuntimeError$'
	check trace - 'rows("heap_sizes") | map(select(.size_class_bytes == 4194304)) | sum(.bytes) >= 7654321'
}
