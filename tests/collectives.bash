# What the tests of collectives share, on top of helpers.bash.

# check_collectives WORKLOAD FILTER: as check on "trace", with the functions of jq/collectives.jq.
check_collectives() {
	local truth=$1.out
	[[ $1 != - ]] || truth=/dev/null
	jq -s -L "$TESTS/jq" --slurpfile truth "$truth" \
		"include \"recording\"; include \"collectives\"; ranked | [$2] | verdict" trace.jsonl
}
