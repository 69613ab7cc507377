/* Sets of ranks, told as ranges. */
#include "analysis/cluster/hang_set.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/words.h"
#include "model/alloc.h"
#include "model/number_list.h"

#define LONGEST_LIST 48

void hang_set_add_unnamed(struct hang_set *set, size_t count)
{
	set->count += count;
	set->unnamed += count;
}

void hang_set_add_number(struct hang_set *set, int64_t rank)
{
	if (rank < 0 || rank >= CLUSTER_MOST_RANKS) {
		hang_set_add_unnamed(set, 1);
		return;
	}

	size_t word = (size_t)rank / 64;

	if (word >= set->words) {
		uint64_t *mask = alloc_zeroed(2 * word + 1, sizeof(*mask));

		if (set->words)
			memcpy(mask, set->mask, set->words * sizeof(*mask));
		free(set->mask);
		set->mask = mask;
		set->words = 2 * word + 1;
	}
	set->count += !mask_has(set->mask, (size_t)rank);
	set->mask[word] |= 1ULL << rank % 64;
}

void hang_set_add(struct hang_set *set, const struct cluster_rank *rank)
{
	if (!set->unnamed && rank->rank < 0 && rank->pid > 0)
		set->pid = rank->pid;
	hang_set_add_number(set, rank->rank);
}

void hang_set_clear(struct hang_set *set)
{
	free(set->mask);
	*set = (struct hang_set){ 0 };
}

bool hang_set_meets(const struct hang_set *set, const struct hang_set *other)
{
	for (size_t i = 0; i < set->words && i < other->words; i++)
		if (set->mask[i] & other->mask[i])
			return true;
	return false;
}

char *hang_set_words(const struct hang_set *set)
{
	if (set->count == 1 && set->pid)
		return alloc_printf("process %" PRId64, set->pid);
	if (set->count == set->unnamed)
		return alloc_printf("%s rank%s", words_count(set->count).text,
				    set->count == 1 ? "" : "s");

	char *list = number_list_from_mask(set->mask, set->words), *text;
	char *cut = strlen(list) > LONGEST_LIST ? memrchr(list, ',', LONGEST_LIST) : NULL;

	if (cut)
		*cut = '\0';
	if (cut || set->unnamed)
		text = alloc_printf("ranks %s and others (%s in all)", list,
				    words_count(set->count).text);
	else
		text = alloc_printf("rank%s %s", set->count == 1 ? "" : "s", list);
	free(list);
	return text;
}

json_t *hang_set_json(const struct hang_set *set)
{
	char *list = number_list_from_mask(set->mask, set->words);
	json_t *object = json_pack("{sIss}", "count", (json_int_t)set->count, "ranks", list);

	free(list);
	return object;
}
