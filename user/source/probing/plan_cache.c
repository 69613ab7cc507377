/* Keeps the plans of the files that were seen last. */
#include "source/probing/plan_cache.h"

#include <stdlib.h>

#include "model/alloc.h"
#include "model/table.h"

#define MAX_FILES 16384

struct file_key {
	struct file_identity identity;
	uint64_t variant;
};

struct planned_file {
	struct file_key key;
	struct plan plan;
	UT_hash_handle hh;
};

static void forget_oldest(struct plan_cache *cache)
{
	struct planned_file *planned = cache->files;

	HASH_REMOVE(cache->files, planned);
	free(planned->plan.sites);
	free(planned);
}

struct plan *plan_cache_get(struct plan_cache *cache, const struct code_file *file,
			    uint64_t variant, bool *is_new)
{
	struct file_key key = { file->identity, variant };
	struct planned_file *planned;

	HASH_FIND(hh, cache->files, &key, sizeof(key), planned);
	*is_new = !planned;
	if (planned)
		return &planned->plan;
	if (HASH_COUNT(cache->files) >= MAX_FILES)
		forget_oldest(cache);
	planned = alloc_zeroed(1, sizeof(*planned));
	planned->key = key;
	HASH_ADD(hh, cache->files, key, sizeof(key), planned);
	return &planned->plan;
}

void plan_cache_clear(struct plan_cache *cache)
{
	while (cache->files)
		forget_oldest(cache);
}
