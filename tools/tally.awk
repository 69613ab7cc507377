# Judges one run's TAP output for tools/test: prints a verdict, the skipped tests and, after a
# failure, all but the passes. Writes "PASSED FAILED SKIPPED CPU" to the file `counts`.
# Also set: `name`, the run's exit `status`, and its `times`: "REAL USER SYSTEM", in seconds.

/^1\.\.[0-9]+/ {
	planned += substr($1, 4)
	has_plan = 1
	next
}

# bats gives the reason after the word; cmocka gives the name there, so a test prints its reason.
/^(not )?ok [0-9]+ .*# (skip|SKIP)( |$)/ {
	skipped++
	sub(/^(not )?ok [0-9]+ (- )?/, "")
	if (sub(/^# SKIP /, ""))
		$0 = $0 ": " previous
	else
		sub(/ # (skip|SKIP) ?/, ": ")
	skips = skips "     skipped " $0 "\n"
	next
}

/^ok [0-9]+/ {
	passed++
	previous = ""
	next
}

/^not ok [0-9]+/ {
	failed++
}

{
	previous = $0
	details = details "     " $0 "\n"
}

END {
	ran = passed + failed + skipped
	if (ran < planned) {
		failed += planned - ran
		problem = "only " ran " of " planned " tests ran; exit status " status
	} else if (!failed && (status != 0 || !has_plan || !ran)) {
		failed = 1
		problem = (ran ? "it did not end well" : "no test ran") "; exit status " status
	}
	split(times, seconds)
	cpu = seconds[2] + seconds[3]
	print passed + 0, failed + 0, skipped + 0, cpu >counts
	printf "%s %s (%d of %d, %d s, CPU %.1f s)\n%s%s%s", failed ? "FAIL" : "ok  ", name, passed,
		passed + failed + skipped, seconds[1], cpu, skips, failed ? details : "",
		problem ? "     " problem "\n" : ""
}
