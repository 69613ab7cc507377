#!/usr/bin/env bats
# Programs that nobody here wrote: PyTorch and stress-ng.
# shellcheck disable=SC2016,SC2154 # jq expands the filters; helpers.bash sets the variables

load helpers

@test "a running PyTorch training loop gives a step per backward pass" {
	spawn train /usr/bin/python3 "$TESTS/workloads/train.py"
	await_line train 'waiting: ready'
	trace train --step torch::autograd::Engine::execute
	check trace train '(step_rows | sum(.steps)) as $count | ($count - 20) as $first
		| ($count | between(20; infinite)), steps_are_numbered($count), lossless,
		  (step_rows[:-1][] | select(.step >= $first)
			| lasts($truth[.step - $first]; $truth[.step + .steps - $first])),
		  (rows("region") | any(.name // "" | test("libtorch_cpu"))),
		  (rows("resident") | map(select(.phase == "attach")) | sum(.bytes)
			| between(5e7; 5e9))'
	contains trace.err 'torch::autograd::Engine::execute'
	check_schema trace.jsonl
}

@test "each buffer of a running stress-ng is touched exactly once" {
	spawn stress stress-ng --vm 2 --vm-bytes 16M --vm-method write64 --vm-madvise nohugepage \
		--timeout "$PATIENCE"
	attach trace -p "${pid[stress]}" -i 20ms
	# Three buffers of one worker: the second was mapped, filled and unmapped within the trace.
	buffers='[(rows("first_touch") | group_by(.region)[] | {pid: .[0].pid, bytes: sum(.bytes)})
		| select(.bytes > 4 * 1048576)]'
	deadline=$((SECONDS + PATIENCE))
	until cp trace.jsonl sofar.jsonl && check sofar - "$buffers | length >= 5" 2>/dev/null; do
		((SECONDS < deadline))
	done
	detach trace
	kill -INT "${pid[stress]}"
	reap stress
	check trace - "($buffers | map(.bytes) | max | equals(8 * 1048576)), lossless"
}

@test "stress-ng's mapping calls and ioctls are those that strace sees" {
	record -- strace -f -qq -e signal=none -e trace=mmap,munmap,mremap,brk,ioctl -o calls \
		stress-ng --mmap 2 --mmap-bytes 1M --mmap-ops 4 --mremap 1 --mremap-bytes 1M \
		--mremap-ops 2
	sed -nE 's/^[0-9]+ +([a-z]+)\(.*/"\1"/p' calls >strace.out
	check trace strace '(rows("process") | map(select(.comm == "strace").key)) as $observers
		| map(select(.calls and (.key | IN($observers[]) | not)) | .op //= .kind)
		| group_by(.op) | map([.[0].op, sum(.calls)])
		| equals($truth | group_by(.) | map([.[0], length]))'
	check_schema trace.jsonl
}
