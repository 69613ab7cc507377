# What the tests of the sites of first touches share between the host and the guests.

# marked FILE MARKER: prints the numbers of a workload's lines that end with that comment.
marked() {
	grep -nE "(/\* $2 \*/|! $2)\$" "$TESTS/workloads/$1" | cut -d: -f1
}

# check_sites RECORDING WORKLOAD FILTER: as check, with the functions of jq/touch_sites.jq.
check_sites() {
	local truth=$2.out
	[[ $2 != - ]] || truth=/dev/null
	jq -s -L "$TESTS/jq" --slurpfile truth "$truth" \
		"include \"recording\"; include \"touch_sites\"; [$3] | verdict" "$1.jsonl"
}

# check_fortran RECORDING
check_fortran() {
	check_sites "$1" - "[fortran_agrees($(marked temporary.f90 temporary);
		$(marked temporary.f90 'module array'); $(marked temporary.f90 'common block'))]
		| equals([true, true, true])"
}
