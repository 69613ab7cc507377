/* Writes a comparison and its judged gates. `top` is the length of the lists that are cut short. */
#pragma once

#include <stdio.h>

#include "analysis/diff/gates.h"
#include "output/bundle.h"

void diff_print_text(FILE *out, const struct comparison *comparison, const struct gates *gates,
		     size_t top);
void diff_print_json(FILE *out, const struct comparison *comparison, const struct gates *gates);
void diff_write_markdown(struct bundle *bundle, const struct comparison *comparison,
			 const struct gates *gates, size_t top);

/* A part of that: both runs' figures, on the same scales. */
void diff_write_figures(FILE *page, struct bundle *bundle, const struct comparison *comparison,
			size_t top);
