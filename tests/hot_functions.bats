#!/usr/bin/env bats
# Real programs give the same output with their functions counted, and with the hot ones timed.
# shellcheck disable=SC2016,SC2154 # jq expands the filters; the helpers set the variables

load helpers
load probed

setup_file() {
	setup
	seq 3000 | awk '{ print $1 * 7919 % 10007, "line", $1 }' >input
}

# library_of PROGRAM NAME: prints the path of the library whose name starts so.
library_of() {
	ldd "$1" | awk -v name="$2" 'index($1, name) == 1 { print $3 }'
}

# exported FILE: prints its functions, without those that the loader picks per CPU.
exported() {
	nm -D --defined-only --without-symbol-versions "$1" | awk '
		$2 ~ /^[TW]$/ { plain[$3] } $2 == "i" { picked[$3] }
		END { for (name in plain) if (!(name in picked)) print name }' | sort
}

# imported PROGRAM: prints the functions that it takes from the C library.
imported() {
	nm -D --undefined-only --without-symbol-versions "$1" | awk '{ print $2 }' | sort -u |
		comm -12 - <(exported "$(library_of "$1" libc.so)")
}

# Sets `hot` to the functions that "trace" counted.
find_hot() {
	mapfile -t hot < <(jq -r 'select(.kind == "launch").name' trace.jsonl | sort -u)
	found=${#hot[@]}
}

# Takes out of `hot` the functions that "trace" refused to time. Those that never return may go,
# and one in twenty of the others.
drop_refused() {
	local name kept=() refusals
	refusals=$(grep 'exits cannot be proved' trace.err) || fail "$(<trace.err)"
	for name in "${hot[@]}"; do
		[[ $refusals =~ [\ :]"$name"(:?\ |,) ]] || kept+=("$name")
	done
	found=$((found - $(grep -c 'never returns' <<<"$refusals" || true)))
	((${#kept[@]} < ${#hot[@]} && ${#kept[@]} * 20 >= found * 19)) ||
		fail "${#kept[@]} of $found functions are left after: $refusals"
	echo "$refusals"
	hot=("${kept[@]}")
}

# most_calls_are_timed FUNCTIONS: "trace" has ranges of at least that many.
most_calls_are_timed() {
	check_calls trace - 'ranges_balance, lossless, (rows("range")
		| (map(.name) | unique | length | between('"$1"'; infinite)),
		  (sum(.returns) / sum(.calls) | between(0.5; 1)))'
}

# same_when_probed FUNCTIONS COMMAND...: counts the functions named on stdin, then times those that
# were called, which are at least that many.
same_when_probed() {
	local functions
	mapfile -t functions
	exits 0 untraced "${@:2}"
	record -s calls "${functions[@]/#/--launch=}" -- "${@:2}"
	cmp untraced.out trace.out
	find_hot
	until exits 0 trace "$STEPSCOPE" record -o trace.jsonl -s calls "${hot[@]/#/--range=}" \
		-- "${@:2}" 2>/dev/null; do
		drop_refused
	done
	cmp untraced.out trace.out
	most_calls_are_timed "$1"
}

@test "sort gives the same output with all that it takes from the C library probed" {
	same_when_probed 15 sort -k 3,3n -r input < <(imported "$(command -v sort)")
}

@test "gzip gives the same output with all that it takes from the C library probed" {
	same_when_probed 5 gzip -9nc input < <(imported "$(command -v gzip)")
}

@test "xz gives the same output with all of liblzma's functions probed" {
	same_when_probed 15 xz -1c --block-size=4096 input \
		< <(exported "$(library_of "$(command -v xz)" liblzma.so)")
}

@test "Python gives the same output with all of its exported functions probed" {
	same_when_probed 200 /usr/bin/python3 -IS -c 'if True:
		def squares(count):
			for number in range(count):
				try:
					yield f"{number ** 40 // (number % 7):x}"
				except ZeroDivisionError as error:
					yield repr(error)
		print(sorted({text: len(text) / 3 for text in squares(200)}.items()))' \
		< <(exported /usr/bin/python3 | grep '^_\?Py')
}

# train_traced OPTION...: records one training of a process that waits at its gate.
train_traced() {
	spawn trace "$STEPSCOPE" record -o trace.jsonl -s calls -p "${pid[train]}" "$@"
	if ! await_line trace 'stepscope: tracing' 2>/dev/null; then
		reap trace 1
		return 1
	fi
	open_gate train && await_line train 'waiting: ready' && detach trace
}

@test "PyTorch trains to the same weights with its tensors, operators and autograd probed" {
	spawn train /usr/bin/python3 "$TESTS/workloads/retrain.py"
	await_line train 'waiting: ready'
	library=$(grep -om 1 '/.*/libtorch_cpu\.so.*' "/proc/${pid[train]}/maps")
	names='2at18TensorIteratorBase|5torch8autograd(6Engine|4Node|9GraphTask|14AccumulateGrad)'
	names+='|2at4_ops[0-9]+(addmm|mm|relu|t|add__Tensor|threshold_backward|_log_softmax)[0-9]'
	mapfile -t functions < <(exported "$library" | grep -E "^_ZNK?($names)")
	train_traced "${functions[@]/#/--launch=${library##*/}:}"
	check trace train 'launches("6Engine7execute") | equals($truth[0].steps)'
	find_hot
	until train_traced "${hot[@]/#/--range=${library##*/}:}"; do drop_refused; done
	most_calls_are_timed 40
	check_calls trace train 'def like($regex): rows("range") | map(select(.name | test($regex)));
		(like("6Engine7execute") | sum(.returns) | equals($truth[0].steps)),
		(like("4_ops2mm4call") | sum(.unfinished) | equals(1)),
		($truth | length | equals(3)), ($truth | unique | length | equals(1))'
}
