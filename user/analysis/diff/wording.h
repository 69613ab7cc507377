/* A comparison's figures and verdicts as people read them. */
#pragma once

#include "analysis/diff/comparison.h"
#include "analysis/words.h"

extern const char wording_method[];

struct words wording_amount(enum quantity_id id, double value);
struct words wording_side(const struct compared *compared, enum side side); /* - where unknown */
struct words wording_line_side(const struct changed_line *line, enum side side);

/* In per cent; for a share in points; from 0, as an amount. Empty where there is none. */
struct words wording_change(const struct compared *compared);
struct words wording_interval(const struct compared *compared);

const char *wording_verdict(enum verdict verdict);
const char *wording_fate(const struct changed_finding *changed);

/* These return text to free(). */
char *wording_label(enum quantity_id id, const char *subject, const char *per);
char *wording_line(const struct changed_line *line);
char *wording_run(const struct comparison *comparison, enum side side);
