/* Reads a call's arguments and text by its recipe. */
#pragma once

#include "bpf/hits.bpf.h"

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, MAX_RECIPES);
	__type(key, __u32);
	__type(value, struct recipe);
} recipes SEC(".maps");

/* A thread's work space, which is too large for the stack. */
struct workspace {
	__u64 registers[8];
	struct values values;
	struct text_record text;
	/* The latest hit on a vendor's marker function, until one in the library follows. */
	struct {
		__u32 family, began_step;
		__u32 serial, total, entry; /* its place in the journal; `total` is 0 without one */
	} vendor;
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct workspace);
} workspaces SEC(".maps");

/* The hashes of the strings that user space has been sent. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 16384);
	__type(key, __u64);
	__type(value, bool);
} texts_sent SEC(".maps");

struct fetching {
	const struct recipe *recipe;
	struct workspace *space;
	__u64 stack; /* as of the entry */
	__u64 file;  /* where address 0 of the function's file is, if the recipe has a site */
};

enum {
	HANDLE_BUILTIN = 1,
	HANDLE_DIRECT,
	HANDLE_IN_BLOCK
};

/* NUMA balancing also takes away pages that are in use. */
static __always_inline bool read_faulting(void *to, __u64 bytes, __u64 address)
{
	return !bpf_probe_read_user(to, bytes, (void *)address) ||
	       !bpf_copy_from_user(to, bytes, (void *)address);
}

/* 0 unless the object confirms its handle. */
static __always_inline __u64 pool_object(const struct handle_pool *pool, __u64 file, __u32 handle)
{
	__u64 array = file + pool->builtin, index = handle & 0x3ffffff;
	__u32 kind = handle >> 30, own = 0;

	if (kind == HANDLE_DIRECT) {
		read_faulting(&array, 8, file + pool->direct);
	} else if (kind == HANDLE_IN_BLOCK) {
		read_faulting(&array, 8, file + pool->blocks);
		read_faulting(&array, 8, array + (index >> 12) * 8);
		index &= 0xfff;
	} else if (kind != HANDLE_BUILTIN || !pool->builtin) {
		return 0;
	}
	array += index * pool->object_bytes;
	read_faulting(&own, sizeof(own), array);
	return own == handle ? array : 0;
}

__verified_once int fetch_value(__u64 number, const struct recipe *recipe, struct workspace *space,
				__u64 stack, __u64 file)
{
	if (!recipe || !space || number >= MAX_VALUES)
		return 0;

	struct fetch fetch = recipe->values[number];
	__u64 index = fetch.index, value = 0, bytes = fetch.bytes;
	bool known = false;

	opaque(index);
	if (fetch.source == FROM_VALUE && index < MAX_VALUES) {
		value = space->values.words[index];
		known = space->values.known >> index & 1;
	} else if (fetch.source == FROM_FILE) {
		value = file;
		known = true;
	} else if (fetch.source >= FROM_POOL && index < MAX_VALUES) {
		const struct handle_pool *pools = recipe->pools;

		value = pool_object(fetch.source == FROM_POOL ? pools : pools + 1, file,
				    space->values.words[index]);
		known = value;
	} else if (fetch.source == FROM_ARGUMENT && index <= REGISTER_ARGUMENTS) {
		value = space->registers[(index - 1) & 7];
		known = true;
	} else if (fetch.source == FROM_ARGUMENT) {
		known = !bpf_probe_read_user(&value, 8,
					     (void *)(stack + stack_argument_offset(index)));
	} else if (fetch.source == FROM_CALLER &&
		   stack_argument_offset(REGISTER_ARGUMENTS + 1) > 0) {
		known = !bpf_probe_read_user(&value, 8, (void *)stack);
	}
	value += fetch.offset;
	opaque(bytes);
	if (fetch.indirect && known && bytes <= 8) {
		__u64 address = value;

		value = 0;
		known = read_faulting(&value, bytes, address);
	}
	if (bytes < 8)
		value &= (1ULL << 8 * bytes) - 1;
	space->values.words[number] = known ? value : 0;
	space->values.known |= (__u32)known << number;
	return 0;
}

static long fetch_next(__u64 number, struct fetching *fetching)
{
	fetch_value(number, fetching->recipe, fetching->space, fetching->stack, fetching->file);
	return 0;
}

static long hash_word(__u64 index, struct workspace **context)
{
	struct text_record *text = &(*context)->text;

	if (index >= TEXT_BYTES / 8)
		return 1;
	text->hash = text_hash_step(text->hash, ((__u64 *)text->text)[index]);
	return 0;
}

/* Returns the string's hash, or 0 where it cannot be read. */
__verified_once __u64 fetch_text(struct traced_thread *thread, struct workspace *space, __u64 place)
{
	if (!thread || !space)
		return 0;

	const char *address = (const char *)place;
	struct text_record *text = &space->text;
	long size = bpf_probe_read_user_str(text->text, TEXT_BYTES, address);
	bool yes = true;

	/* A literal that the job has not read itself is not in memory yet. It may span two pages.
	 */
	if (size <= 0 && address && !bpf_copy_from_user(text->text, 1, address)) {
		size = bpf_probe_read_user_str(text->text, TEXT_BYTES, address);
		if (size <= 0 && !bpf_copy_from_user(text->text, 1, address + TEXT_BYTES - 1))
			size = bpf_probe_read_user_str(text->text, TEXT_BYTES, address);
	}
	opaque(size);
	if (size <= 0 || size > TEXT_BYTES)
		return 0;
	__builtin_memset(text->text + size, 0, 7);
	text->hash = TEXT_HASH_SEED;
	bpf_loop((__u64)(size + 7) / 8, hash_word, &space, 0);

	/* Linux 6.1 takes no key from an argument's memory. */
	__u64 hash = text->hash |= 1;

	if (bpf_map_lookup_elem(&texts_sent, &hash))
		return hash;
	record_fill(&text->record, RECORD_TEXT, thread);
	if (!bpf_ringbuf_output(&ss_ring, text, __builtin_offsetof(struct text_record, text) + size,
				ring_wakeup()))
		bpf_map_update_elem(&texts_sent, &hash, &yes, BPF_ANY);
	return hash;
}

static __always_inline __u64 *value_named(struct values *values, __u64 index_plus_1)
{
	__u64 index = index_plus_1 - 1;

	opaque(index);
	if (index >= MAX_VALUES)
		return NULL;
	opaque(index);
	return &values->words[index];
}

/* Returns the hash of the recipe's text, or 0. */
static __always_inline __u64 fetch_all(struct pt_regs *regs, struct traced_thread *thread,
				       struct fetching *fetching)
{
	const struct recipe *recipe = fetching->recipe;
	struct workspace *space = fetching->space;

	copy_call_arguments(space->registers, regs);
	fetching->file = instruction_pointer(regs) - recipe->site;
	space->values.count = recipe->value_count;
	space->values.known = 0;
	bpf_loop(recipe->value_count, fetch_next, fetching, 0);

	__u64 *text = value_named(&space->values, recipe->text);
	__u64 *condition = value_named(&space->values, recipe->text_if);

	if (!text)
		return 0;
	if (condition && *condition != recipe->text_if_equals)
		*text = 0;
	else
		*text = fetch_text(thread, space, *text);
	return *text;
}
