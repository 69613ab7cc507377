/* A set of numbers. */
#include "model/number_set.h"

#include <stdlib.h>

#include "model/alloc.h"
#include "model/table.h"

struct number_set {
	uint64_t number;
	UT_hash_handle hh;
};

static struct number_set *find(const struct number_set *set, uint64_t number)
{
	struct number_set *member;

	HASH_FIND(hh, set, &number, sizeof(number), member);
	return member;
}

bool number_set_has(const struct number_set *set, uint64_t number)
{
	return find(set, number);
}

void number_set_put(struct number_set **set, uint64_t number, bool is_member)
{
	struct number_set *member = find(*set, number);

	if (member && !is_member) {
		HASH_REMOVE(*set, member);
		free(member);
	} else if (!member && is_member) {
		member = alloc_zeroed(1, sizeof(*member));
		member->number = number;
		HASH_ADD(hh, *set, number, sizeof(number), member);
	}
}

void number_set_clear(struct number_set **set)
{
	while (*set)
		number_set_put(set, (*set)->number, false);
}
