#!/usr/bin/env bats
# stepscope check, held against what record then does.
# shellcheck disable=SC2016,SC2154 # jq expands the filters; helpers.bash sets the variables

load helpers

# Through a descriptor, since the build may lie in a folder that only its owner can enter.
NOBODY=(setpriv --reuid 65534 --regid 65534 --clear-groups)
OPENED=/proc/self/fd/7

# examine STATUS COMMAND...: runs a check, silently and with that status, into check.json.
examine() {
	local status=0
	"${@:2}" -f json >check.json 2>check.err 7<"$STEPSCOPE" || status=$?
	same "$(<check.err)" ''
	same "status $status" "status $1"
}

# says FILTER: item(NAME) is that item of check.json.
says() {
	jq -e 'def item($name): first(.system[], .sources[], .job[] | select(.name == $name));'"$1" \
		check.json >/dev/null || fail "not $1:" "$(<check.json)"
}

@test "each source has the method, blind spots or reason that record then gives" {
	start steps 2 0
	"$STEPSCOPE" check -f json -p "${pid[steps]}" >check.json || says '.ok == false'
	says 'item("privileges").state != "failed" and item("bpf").state == "ok"'
	says 'item("steps") | .state == "limited" and (.candidates | index("begin_step"))'
	says '.files[0] | .role == "program" and .symbols'
	says '(item("fentry").state == "ok") == (item("memory").method == "fentry")'

	trace steps -s "$(jq -r '[.sources[] | select(.state != "off") | "+" + .name] | join(",")' check.json)" \
		--step begin_step
	# A header does not mention a source on request that nobody asked for.
	same "$(jq -c '.sources[] | select([.name, .state] != ["fabric", "off"])
		| [.name, .method, .blind, ([.detail, .remedy // empty] | join("; "))]
		| if .[1] then .[:3] else . end' check.json)" \
		"$(head -n 1 trace.jsonl | jq -c '.sources[] | [.name, .method, .blind, .off // empty]')"
	check trace - 'rows("step") | length > 0'
}

@test "it sets no probe on the job, takes no lease, writes no file, and fits 80 columns" {
	start steps 1 0
	strace -o calls -f -e trace=openat,fcntl,perf_event_open,ptrace,mkdir,mkdirat \
		"$STEPSCOPE" check -s calls -p "${pid[steps]}" >check.out
	contains calls "/proc/${pid[steps]}/maps"
	same "$(grep -E "O_CREAT|F_SETLEASE|ptrace\(|mkdir|\}, ${pid[steps]}, " calls)" ''
	same "$(grep -E 'O_WRONLY|O_RDWR' calls | grep -v -e /dev/null -e /sanitized/reports)" ''
	contains check.out '^  steps +limited '
	same "$(awk 'length > 80' check.out)" ''
}

@test "without root it says what it could not examine, and the node's sources pass" {
	start steps 1 0
	chmod a+x .
	examine 1 "${NOBODY[@]}" $OPENED check -p "${pid[steps]}"
	says 'item("privileges") | .state == "failed" and (.remedy | test("sudo"))'
	says '[item("memory", "bpf", "host", "processes").state] == ["unknown", "unknown", "ok", "failed"]'
	examine 0 "${NOBODY[@]}" $OPENED check -s host
	says '.ok and (.sources | map(.name)) == ["host"]'

	spawn own "${NOBODY[@]}" sh -c 'echo ready >&2; read -r _'
	await_line own ready
	examine 0 "${NOBODY[@]}" $OPENED check -s host -p "${pid[own]}"
	says 'item("processes").state == "ok" and any(.files[]; .path | test("/libc.so"))'
}

@test "missing capabilities are named" {
	examine 0 setpriv --bounding-set -sys_ptrace,-lease "$STEPSCOPE" check -s ioctl
	says 'item("privileges") | .state == "limited" and (.missing | contains(["CAP_SYS_PTRACE", "CAP_LEASE"]))'
	examine 1 setpriv --bounding-set -sys_admin "$STEPSCOPE" check -s ioctl
	says 'item("privileges") | .state == "failed" and .missing[0] == "CAP_SYS_ADMIN"'
	refused 1 CAP_SYS_ADMIN setpriv --bounding-set -sys_admin "$STEPSCOPE" record -p $$
}

# disguise LOCKDOWN LEVEL RESTRICTED: under the prefix $disguised, files show these, and no BTF.
disguise() {
	mkdir -p security driver/nvidia empty
	echo "$1" >security/lockdown
	echo "$2" >level
	printf 'ModifyDeviceFiles: 1\nRmProfilingAdminOnly: %s\n' "$3" >driver/nvidia/params
	disguised=(unshare -m sh -ec 'mount --bind security /sys/kernel/security
		mount --bind driver /proc/driver
		mount --bind empty /sys/kernel/btf
		mount --bind level /proc/sys/kernel/perf_event_paranoid
		mount --bind level /proc/sys/kernel/kptr_restrict
		exec "$@"' sh)
}

@test "each of the kernel's restrictions has its remedy" {
	disguise 'none integrity [confidentiality]' 3 1
	examine 1 "${disguised[@]}" "$STEPSCOPE" check -s ioctl
	says 'item("btf") | .state == "failed" and (.remedy | test("CONFIG_DEBUG_INFO_BTF"))'
	says 'item("lockdown") | .state == "failed" and (.remedy | test("lockdown=integrity"))'
	says '[item("perf_events", "kptr_restrict", "gpu_profiling").command] == [
		"sysctl kernel.perf_event_paranoid=2", "sysctl kernel.kptr_restrict=1",
		"options nvidia NVreg_RestrictProfilingToAdminUsers=0"]'
	says 'item("gpu_profiling").detail | test("ERR_NVGPUCTRPERM")'

	disguise 'none [integrity] confidentiality' 1 0
	examine 1 "${disguised[@]}" "$STEPSCOPE" check -s ioctl
	says '[item("lockdown", "perf_events", "kptr_restrict", "gpu_profiling").state] | unique == ["ok"]'
	refused 1 'no BTF' "${disguised[@]}" "$STEPSCOPE" record -p $$
}

@test "a device's source passes only if a device answers" {
	disguise none 1 0
	mkdir -p driver/nvidia/gpus/0000:01:00.0
	echo 'NVRM version: 550.54.15' >driver/nvidia/version
	echo 'not a library' >libnvidia-ml.so.1
	mkdir -p class
	local deviceless=("${disguised[@]}" sh -c 'mount --bind class /sys/class && exec "$@"' sh
		env LD_LIBRARY_PATH="$PWD" "$STEPSCOPE" check)
	examine 1 "${deviceless[@]}"
	says 'item("gpu") | .state == "failed" and (.detail | test("libnvidia-ml"))'
	says 'item("rdma").state == "off"'
	examine 1 "${deviceless[@]}" -s rdma
	says 'item("rdma") | .state == "failed" and (.detail | test("no InfiniBand"))'
}

@test "a stripped program lacks symbols and lines until its debug file is there" {
	printf '%s\n' 'int write(int, const void *, long), pause(void); void take_step(void) {}
		int main(void) { take_step(); write(2, "ready\n", 6); pause(); }' >bare.c
	cc -w -g -o bare bare.c
	objcopy --only-keep-debug bare bare.debug
	objcopy --strip-all --add-gnu-debuglink bare.debug bare
	mv bare.debug hidden
	spawn bare ./bare
	await_line bare ready

	examine 0 "$STEPSCOPE" check -s host -p "${pid[bare]}"
	says '.files[0] | (.symbols or .lines | not) and .build_id == "'"$(readelf -n bare | sed -n 's/.*Build ID: //p')"'"'
	says '(item("symbols").detail | test("names in bare")) and item("steps").candidates == []'
	refused 1 'no function take_step' "$STEPSCOPE" record -s calls --step take_step -p "${pid[bare]}"

	mv hidden bare.debug
	examine 0 "$STEPSCOPE" check -s host -p "${pid[bare]}"
	says '(.files[0] | .symbols and .lines) and item("steps").candidates == ["take_step"]'
	"$STEPSCOPE" record -s calls --step take_step -d 10ms -p "${pid[bare]}"
}

@test "PyTorch: its Python, and the boundary that record then uses" {
	spawn job /usr/bin/python3 "$TESTS/workloads/torch_loops.py"
	await_line job 'waiting: ready'
	examine 0 "$STEPSCOPE" check -s host -p "${pid[job]}"
	says 'item("runtimes").found | index("pytorch")'
	says 'item("python") | .state == "ok" and .version == "'"$(/usr/bin/python3 -V | grep -o '3\.[0-9]*')"'"'

	attach trace -s calls -p "${pid[job]}"
	echo 'accumulate 2 loop.out' >&"${stdin_of[job]}"
	await_line job 'waiting: ready'
	detach trace
	# shellcheck disable=SC2053 # the boundary is a pattern
	[[ $(jq -rs 'map(.boundary // empty)[-1]' trace.jsonl) == $(jq -r '.job[].boundaries[0] // empty' check.json) ]]
}

@test "wrong usage, and a PID that does not exist" {
	refused 2 'text or json' "$STEPSCOPE" check -f xml
	refused 2 'is not a source' "$STEPSCOPE" check -s nothing
	refused 2 'a PID follows -p' "$STEPSCOPE" check 1
	refused 1 4194304 "$STEPSCOPE" check -p 4194304
}
