#!/usr/bin/env bats
# Each fuzzing harness takes its seeds. tools/fuzz does the fuzzing.
#
# also sanitized
# needs no quiet

load helpers

@test "each harness holds on its seeds" {
	local source name
	for source in "$TESTS"/fuzz/*_fuzz.c; do
		name=$(basename "$source" _fuzz.c)
		mkdir "$name"
		BUILD=$BUILD "$TESTS/fuzz/seeds.sh" "$name" "$name"
		"$BUILD/tests/${name}_fuzz" "$name"/seed-*
	done
}
