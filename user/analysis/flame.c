/* The call stacks of a measure as one tree of bounded size, for a flame graph. */
#include "analysis/flame.h"

#include <stdlib.h>
#include <string.h>

#include "model/alloc.h"
#include "model/code_rank.h"

struct path {
	const struct interned **frames; /* outermost first */
	size_t count;
	uint64_t amount, estimated;
};

/* Some paths that agree up to `depth`, of which those before `at` are in the tree. */
struct level {
	size_t at, end;
	struct flame_node merged;
};

void flames_init(struct flames *flames, const struct profile *profile)
{
	*flames = (struct flames){
		.profile = profile,
		.samples = profile_samples(profile),
		.seen = { .value_size = sizeof(void *) },
	};
}

void flames_clear(struct flames *flames)
{
	free(flames->samples);
	interner_clear(&flames->frames);
	interner_clear(&flames->seen);
}

static const struct interned *keep_frame(struct flames *flames, const struct site_frame *code,
					 enum flame_kind kind)
{
	struct flame_frame key;

	memset(&key, 0, sizeof(key)); /* padding is compared too */
	key.kind = kind;
	if (code) {
		key.code.function = code->function;
		key.code.module = code->module;
		key.code.python = code->python;
		if (kind == FLAME_OWN || code->python || !code->function)
			key.code.file = code->file;
		if (kind == FLAME_OWN)
			key.code.line = code->line;
	}
	return interner_get(&flames->frames, &key, sizeof(key));
}

/* Ranking is slow, so each frame is ranked once. */
static const struct interned *frame_for(struct flames *flames, const struct site_frame *code,
					struct code_environment environment)
{
	uintptr_t key[] = { (uintptr_t)code, (uintptr_t)environment.path };
	const struct interned **known = interner_get(&flames->seen, key, sizeof(key))->value;

	if (!*known) {
		enum code_rank rank = code_rank(CODE_OF(code), environment);
		enum flame_kind kind = rank == CODE_RUNTIME ? FLAME_RUNTIME : FLAME_LIBRARY;

		*known = keep_frame(flames, code, rank >= CODE_OWN_WITHOUT_LINE ? FLAME_OWN : kind);
	}
	return *known;
}

static struct path path_of(struct flames *flames, struct stack_total stack)
{
	const struct site *site = stack.site;
	size_t count = site ? site->count : 0;
	struct code_environment environment = { 0 };
	struct path path = { alloc_zeroed(count + 1, sizeof(void *)), 0, stack.amount,
			     stack.estimated };

	if (!site || site->truncated)
		path.frames[path.count++] =
			keep_frame(flames, NULL, site ? FLAME_TRUNCATED : FLAME_UNKNOWN);
	for (size_t i = 0; i < count && !environment.path; i++)
		environment = code_environment(CODE_OF(site->frames[i]));
	for (size_t i = count; i--;)
		path.frames[path.count++] = frame_for(flames, site->frames[i], environment);
	return path;
}

static int compare_paths(const void *left, const void *right)
{
	const struct path *a = left, *b = right;

	for (size_t i = 0; i < a->count && i < b->count; i++)
		if (a->frames[i] != b->frames[i])
			return amount_order(b->frames[i]->number, a->frames[i]->number);
	return amount_order(b->count, a->count);
}

/* Sums the level's next paths that have the same frame at this depth, and moves past them. */
static struct flame_node next_callee(const struct path *paths, struct level *level, size_t depth)
{
	struct flame_node node = { paths[level->at].frames[depth], depth, 0, 0 };

	for (; level->at < level->end && paths[level->at].frames[depth] == node.frame;
	     level->at++) {
		node.amount = amount_sum(node.amount, paths[level->at].amount);
		node.estimated = amount_sum(node.estimated, paths[level->at].estimated);
	}
	return node;
}

/* Of sorted paths. It stops early once there are more than `limit` nodes. */
static void grow(struct flame *flame, const struct path *paths, size_t count,
		 const struct interned *merged, size_t limit)
{
	struct level *levels = alloc_zeroed(SITE_MAX_FRAMES + 2, sizeof(*levels));
	size_t open = 1;

	levels[0] = (struct level){ 0, count, { merged, 0, 0, 0 } };
	for (flame->count = 0; open && flame->count <= limit;) {
		size_t depth = open - 1;
		struct level *level = &levels[depth];

		while (level->at < level->end && paths[level->at].count == depth)
			level->at++;
		if (level->at == level->end) {
			if (level->merged.amount)
				*ARRAY_PUSH(flame->nodes, flame->count, flame->capacity) =
					level->merged;
			open--;
			continue;
		}

		size_t first = level->at;
		struct flame_node node = next_callee(paths, level, depth);

		if (node.amount < flame->least) {
			level->merged.amount = amount_sum(level->merged.amount, node.amount);
			level->merged.estimated =
				amount_sum(level->merged.estimated, node.estimated);
			continue;
		}
		*ARRAY_PUSH(flame->nodes, flame->count, flame->capacity) = node;
		levels[open++] = (struct level){ first, level->at, { merged, depth + 1, 0, 0 } };
	}
	free(levels);
}

struct flame flame_of(struct flames *flames, enum measure_id measure, size_t limit)
{
	const struct profile *profile = flames->profile;
	const struct interned *merged = keep_frame(flames, NULL, FLAME_MERGED);
	struct path *paths = alloc_zeroed(profile->samples.count + 1, sizeof(*paths));
	struct flame flame = { 0 };
	size_t count = 0;

	for (size_t at = 0; at < profile->samples.count;) {
		struct stack_total stack =
			profile_next_stack(profile, flames->samples, &at, measure);

		if (stack.amount)
			paths[count++] = path_of(flames, stack);
	}
	qsort(paths, count, sizeof(*paths), compare_paths);
	grow(&flame, paths, count, merged, limit);
	while (flame.count > limit) {
		flame.least = flame.least ? flame.least + flame.least / 2
					  : (profile->total.values[measure] >> 16) + 2;
		grow(&flame, paths, count, merged, limit);
	}
	while (count)
		free(paths[--count].frames);
	free(paths);
	return flame;
}
