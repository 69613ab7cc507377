/* Finds a device's place on a thread of its own, since a busy or hung driver blocks its readers. */
#include "source/numa/place_search.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "model/alloc.h"

struct place_search {
	const char *root;
	struct device device;
	struct device_place place;
	atomic_int holders; /* the caller, and the thread until `place` is set */
};

static void *run(void *context)
{
	struct place_search *search = context;

	search->place = device_place_find(search->root, &search->device);
	place_search_free(search);
	return NULL;
}

struct place_search *place_search_start(const char *root, const struct device *device)
{
	struct place_search *search = alloc_zeroed(1, sizeof(*search));
	pthread_t thread;

	search->root = root;
	search->device = *device;
	search->device.path = alloc_string(device->path);
	search->device.driver = NULL;
	search->place.node = -1;
	atomic_init(&search->holders, 2);
	if (pthread_create(&thread, NULL, run, search))
		search->holders = 1;
	else
		pthread_detach(thread);
	return search;
}

const struct device_place *place_search_result(struct place_search *search)
{
	return search->holders == 1 ? &search->place : NULL;
}

void place_search_free(struct place_search *search)
{
	if (!search || atomic_fetch_sub(&search->holders, 1) > 1)
		return;
	device_place_clear(&search->place);
	free(search->device.path);
	free(search);
}
