# Chooses an interpreter, starts Python workloads in it, and checks their stacks.
# shellcheck disable=SC2016 # jq expands the filters

export PYTHONDONTWRITEBYTECODE=1
PYTHON=/usr/bin/python3

# use VERSION: Debian's 3.11 is static, stripped and not position-independent.
use() {
	[[ $1 != 3.11 ]] || return 0
	environment "python$1"
	PYTHON=$ENVIRONMENT/bin/python$1
}

# job FILE ARGUMENT...
job() {
	spawn job "$PYTHON" "$TESTS/workloads/python/$1.py" "${@:2}"
	await_line job 'waiting: ready'
}

# A program that links the shared libpython, and holds the live copy of one of its variables.
use_embedder() {
	echo 'int Py_BytesMain(int, char **); extern char PyCode_Type[];
		int main(int n, char **words) { return Py_BytesMain(n, words) + !PyCode_Type[0]; }' |
		cc -x c -s -no-pie -fno-PIE -o embedder - -l:libpython3.11.so.1.0
	PYTHON=./embedder
}

verify_stacks() {
	jq -s -L "$TESTS/jq" --slurpfile truth job.out \
		"include \"recording\"; include \"python_stacks\"; [$1] | verdict" trace.jsonl
}

# For the stacks workload, whose first 40 functions are freed at once.
frames_are_exact() {
	verify_stacks '($truth | length | equals(52)), has_no_other_frames($truth[:40][]),
		has_frames($truth[40:][])'
}
