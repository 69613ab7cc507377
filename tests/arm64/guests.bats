#!/usr/bin/env bats
# The cross build for arm64, in guests with 4K and 16K pages. play.bash runs in each guest, and the
# checks run here on what it wrote, which stays in build/arm64/results.
#
# ARM64_GUESTS chooses the guests. ARM64_ONLY_CHECK=1 repeats the checks without building or booting.
# shellcheck disable=SC2016,SC2154 # jq expands the filters; helpers.bash sets the variables

load ../helpers
load ../touch_sites
load ../verifier

TOP=$(realpath "$BATS_TEST_DIRNAME/../..")
RESULTS=build/arm64/results
read -ra GUESTS <<<"${ARM64_GUESTS:-6.1-4k 6.12-16k}"

# arm64 has fentry from Linux 6.4.
methods_of() {
	[[ $1 == 6.1-* ]] && echo tracepoint || echo fentry tracepoint
}

setup_file() {
	local guest root
	[[ -z ${ARM64_ONLY_CHECK-} ]] || return 0
	cd "$TOP" || return
	tools/setup arm64
	root=$(tools/sysroot)
	make -s -j "$(nproc)" WERROR=1 CC=aarch64-linux-gnu-gcc SYSROOT="$root" \
		BUILD=build/arm64 all arm64-workloads
	for guest in "${GUESTS[@]}"; do
		rm -rf "${RESULTS:?}/$guest" && mkdir -p "$RESULTS/$guest"
		# shellcheck disable=SC2046 # a list of words
		tools/guest -a arm64 -k "${guest%-*}" -p "${guest#*-}" -m 3072 -t 3600 -- \
			env BUILD="$TOP/build/arm64" PATIENCE=600 \
			bash tests/arm64/play.bash "$RESULTS/$guest" $(methods_of "$guest")
	done
}

# in_each COMMAND...: runs it among each guest's results.
in_each() {
	local guest status=0
	for guest in "${GUESTS[@]}"; do
		cd "$TOP/$RESULTS/$guest" || return
		"$@" || fail "in $guest" || status=1
	done
	return $status
}

# by_each FUNCTION ARGUMENT...: as in_each, with each method as the first argument.
by_each() {
	each_method() {
		local method status=0
		for method in $(methods_of "$guest"); do
			"$1" "$method" "${@:2}" || fail "by $method" || status=1
		done
		return $status
	}
	in_each each_method "$@"
}

# check_job METHOD WORKLOAD FILTER: as check, on that workload's rows.
check_job() {
	check "$1" "$2" "of($(<"$2.pid")) | $3"
}

# placed_by METHOD ONLY PERCENT CASE...: as placed, if METHOD matches the pattern ONLY.
placed_by() {
	# shellcheck disable=SC2053 # a pattern
	[[ $1 == $2 ]] || return 0
	[[ -s $1.cases ]] || compare_placement "$1"
	placed "$1" "${@:3}"
}

@test "fentry is chosen where the kernel has it, tracepoints elsewhere, and nothing is lost" {
	has_method() {
		check "$1" - "(source(\"memory\", \"ioctl\").method | equals(\"$1\")),
			loses_only_skipped_hits, (rows(\"node\") | length | equals(2))"
	}
	by_each has_method
}

@test "placement is that of move_pages: policies, threads, huge pages, copies and shmem" {
	by_each placed_by '*' 0 local remote mbind interleave scattered moving_thread unpinned thp \
		copy_on_write private_file populate kernel_write discard shmem shared_once \
		sleeping_thread exiting_thread resident
}

@test "zero pages, write-protect faults, migration, collapse and swap-in are not first touches" {
	by_each placed_by '*' 0 zero_page huge_zero_page write_protect migration collapse swap_in
}

@test "racing threads: exact by fentry, within 2% by tracepoints" {
	by_each placed_by fentry 0 race shmem_race
	by_each placed_by tracepoint 2 race shmem_race
}

@test "what takes fentry: hugetlb, the page cache, and pages whose address only the fault tells" {
	by_each placed_by fentry 0 hugetlb shared_hugetlb page_cache mapped_existing \
		unmapped_by_other overlapping_indexes mapped_twice
}

@test "steps hold the workload's own counts, remote bytes and times" {
	by_each check_job steps 'steps_are_numbered(30), steps_hold_their_work($truth),
		totals_agree($truth), step_faults_agree($truth), step_durations_agree($truth),
		(step_rows | map(.remote_bytes) | equals($truth | map(.helper_bytes)))'
}

@test "ioctls on vgem are counted and named" {
	by_each check_job ioctls 'rows("ioctl") | (calls_by_command | equals($truth | calls_by_command)),
		(map(select(.driver) | [.driver, .name]) | unique | equals([
			["vgem", "DRM_IOCTL_GEM_CLOSE"],
			["vgem", "DRM_IOCTL_VERSION"],
			["vgem", "DRM_IOCTL_VGEM_FENCE_ATTACH"]]))'
}

@test "migrations have the routes and bytes that move_pages shows" {
	has_routes() {
		jq -s -L "$TESTS/jq" --slurpfile truth policies.out 'include "recording"; include "numa";
			[of('"$(<policies.pid)"') | rows("migration") | routes | equals($truth | routes)]
			| verdict' "$1.jsonl"
	}
	by_each has_routes
}

@test "each line has its bytes, through code that signs its return addresses" {
	has_sites() {
		jq -c "select(.pid == null or .pid == $(<touch_sites.pid))" "$1.jsonl" >"sites.$1.jsonl"
		check_sites "sites.$1" touch_sites 'mapped_cases_agree($truth)'
	}
	by_each has_sites
}

@test "the injected library counts each allocation, and names its line" {
	line=$(grep -n '= malloc(' "$TESTS/workloads/malloc_pairs.c" | cut -d: -f1)
	# Nothing else in the program allocates 16 to 520 bytes so often.
	LINE=$line in_each check trace trace '$truth[0].events as $pairs
		| (rows("heap_sizes") | sum(.allocations) | between($pairs; $pairs + 10)),
		  ((rows("heap") | max_by(.allocations).site) as $site | rows("site")[]
		   | select(.site == $site) | [(.file | sub(".*/"; "")), .line]
		   | equals(["malloc_pairs.c", (env.LINE | tonumber)]))'
}

@test "the programs are within the verifier's budget" {
	in_each check_budget verifier
}
