/* Turns the tickets of bpf/stack.h into sites, for the sources whose rows have one. */
#pragma once

#include "source/trace.h"

/* Fit to be a part of a hashed key. */
struct site_label {
	uint32_t number; /* 0 where the stack is unknown */
	uint32_t estimated;
};

/*
 * May wait for the unwinder, briefly. The site's own row follows when its names are known. A copy's
 * ticket is good for a minute at least. While the stacks source is off, all are unknown.
 */
struct site_label stacks_site(struct trace *trace, uint32_t ticket);

/* Whether the unwinder has yet to reach the ticket, so that stacks_site() would wait. */
bool stacks_is_pending(const struct trace *trace, uint32_t ticket);

/* Sets `site`, and `site_estimated` where it is. */
void row_set_site(struct row *row, struct site_label site);
