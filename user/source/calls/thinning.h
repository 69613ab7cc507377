/* Which of the calls source's probes --max-overhead may thin, and what their hits cost. */
#pragma once

#include "source/calls/activity.h"
#include "source/overhead/governor.h"

struct thinning;

/* NULL without --max-overhead, which every function but thinning_take() takes. */
struct thinning *thinning_new(struct trace *trace, struct uprobe_programs programs,
			      struct activities *activities);
/* After the prober. */
void thinning_free(struct thinning *thinning);

struct shutters *thinning_shutters(const struct thinning *thinning);

/* A journal's entry has arrived. */
void thinning_notice(struct thinning *thinning, const struct news *news);
/* Passes a hit on to the activities, unless its probes were not all on at the time. */
void thinning_take(struct thinning *thinning, const struct hit *hit);
void thinning_catch_up(struct thinning *thinning, int64_t until_ns);
