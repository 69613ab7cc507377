/* Sums samples and sleeps into `cpu_sample` and `blocked` rows. */
#pragma once

#include "source/cpu/timelines.h"
#include "source/source.h"

struct profile;

/* A sample stands for `period_ns`. */
struct profile *profile_new(struct trace *trace, const struct timelines *timelines,
			    uint64_t period_ns);
void profile_free(struct profile *profile);

void profile_add_sample(struct profile *profile, const struct news *news);
/* Counts the part of it that lies between the two times. */
void profile_add_sleep(struct profile *profile, const struct news *news, int64_t from_ns,
		       int64_t until_ns);

/* To be called after each sweep. */
void profile_tick(struct profile *profile);
void profile_collect(struct profile *profile);
