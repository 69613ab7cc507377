/* Tells the threads that work from those that only wait, such as an unused pool. */
#pragma once

#include "analysis/profile.h"

/* Divides the samples between two profiles, for profile_clear(). They borrow from `all`. */
void idle_threads_split(const struct profile *all, struct profile *working, struct profile *idle);
