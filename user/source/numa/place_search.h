/* Finds a device's place on a thread of its own, since a busy or hung driver blocks its readers. */
#pragma once

#include "source/numa/device_place.h"

/* Never NULL. `root` is as for device_place_find(), and must outlive the search. */
struct place_search *place_search_start(const char *root, const struct device *device);

/* NULL until the search has ended; then it lasts as long as the search. */
const struct device_place *place_search_result(struct place_search *search);

/* Does not wait: a search that is stuck frees itself, if it ever ends. */
void place_search_free(struct place_search *search);
