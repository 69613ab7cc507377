#!/usr/bin/env bats
# That a sanitizer's report reaches the log which tools/test reads, whatever becomes of stderr.
# shellcheck disable=SC2154 # helpers.bash sets the variables

load helpers

setup_file() {
	setup
	cc -D_GNU_SOURCE -DSANITIZER_LOG="\"$PWD/log\"" -c "$TESTS/sanitizer_log.c"
	cc -D_GNU_SOURCE -fsanitize=address,undefined -I "$TESTS/../user" -o misbehave sanitizer_log.o \
		"$TESTS/workloads/misbehave.c" "$TESTS/../user/probe/confine.c"
}

# misbehave ARGUMENT...: leaves the log's text in the file "said".
misbehave() {
	rm -f log
	truncate -s 64K log
	env -i ./misbehave "$@" 2>/dev/null || true
	tail -c +9 log | tr -d '\0' >said
}

@test "a sound process logs nothing" {
	misbehave nothing
	same "$(<said)" ''
	misbehave nothing confined
	same "$(<said)" ''
}

@test "an overrun, undefined behaviour and a leak are logged" {
	misbehave overrun
	contains said heap-buffer-overflow
	misbehave overflow
	contains said 'signed integer overflow'
	misbehave leak
	contains said 'detected memory leaks'
}

@test "a confined process logs too" {
	misbehave overrun confined
	contains said heap-buffer-overflow
	misbehave overflow confined
	contains said 'signed integer overflow'
}
