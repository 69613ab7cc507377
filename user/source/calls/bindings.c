/* What each probe number stands for. */
#include "source/calls/bindings.h"

#include <bpf/bpf.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "model/alloc.h"

struct bindings {
	int recipes_fd;
	pthread_mutex_t lock; /* for adding */
	size_t count;
	struct binding *items[MAX_RECIPES];
};

static bool is_same(const struct binding *a, const struct binding *b)
{
	return a->name == b->name && a->function == b->function &&
	       a->launch_name == b->launch_name && a->timed == b->timed &&
	       memcmp(a->layout, b->layout, sizeof(a->layout)) == 0 &&
	       memcmp(&a->recipe, &b->recipe, sizeof(a->recipe)) == 0;
}

int bindings_add(struct bindings *bindings, const struct binding *binding)
{
	uint32_t number = 0;

	pthread_mutex_lock(&bindings->lock);
	while (number < bindings->count && !is_same(bindings->items[number], binding))
		number++;
	if (number == bindings->count && number < MAX_RECIPES) {
		bindings->items[number] = alloc_zeroed(1, sizeof(*binding));
		*bindings->items[number] = *binding;
		bpf_map_update_elem(bindings->recipes_fd, &number, &binding->recipe, BPF_ANY);
		__atomic_store_n(&bindings->count, number + 1, __ATOMIC_RELEASE);
	}
	pthread_mutex_unlock(&bindings->lock);
	return number < MAX_RECIPES ? (int)number : -1;
}

size_t bindings_count(const struct bindings *bindings)
{
	return __atomic_load_n(&bindings->count, __ATOMIC_ACQUIRE);
}

const struct binding *bindings_get(const struct bindings *bindings, unsigned int number)
{
	return number < bindings_count(bindings) ? bindings->items[number] : NULL;
}

struct bindings *bindings_new(const struct trace_settings *settings, int recipes_fd)
{
	struct bindings *bindings = alloc_zeroed(1, sizeof(*bindings));

	bindings->recipes_fd = recipes_fd;
	pthread_mutex_init(&bindings->lock, NULL);
	for (size_t i = 0; i < settings->probe_count; i++) {
		const struct spec *spec = &settings->probes[i].spec;

		bindings_add(bindings,
			     &(struct binding){ .name = spec->type == SPEC_SYMBOL ? spec->symbol
										  : spec->text });
	}
	return bindings;
}

void bindings_free(struct bindings *bindings)
{
	for (size_t i = 0; bindings && i < bindings->count; i++)
		free(bindings->items[i]);
	free(bindings);
}
