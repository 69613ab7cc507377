/* Checks what the rules find in made-up totals. */
#pragma once

#include <stdio.h>
#include <string.h>

#include "analysis/findings.h"
#include "rows.h"

/* Frees `totals`. With NULL there must be no finding; else one that says so. */
static inline void expect(struct totals *totals, const char *words)
{
	struct findings findings = findings_of(totals);
	char text[2000];

	assert_int_equal(findings.count, words != NULL);
	if (words) {
		snprintf(text, sizeof(text), "%s %s %s", findings.items->summary,
			 findings.items->evidence, findings.items->advice);
		if (!strstr(text, words))
			fail_msg("no '%s' in: %s", words, text);
	}
	findings_clear(&findings);
	totals_free(totals);
}
