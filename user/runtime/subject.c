/* A traced process as a runtime's decoder sees it. */
#include "runtime/subject.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "model/alloc.h"
#include "model/table.h"

#define MAX_MEMOS 65536
#define TEXT_SIZE 1024

struct memo_key {
	const void *table;
	uint64_t handle;
};

struct memo {
	struct memo_key key;
	UT_hash_handle hh;
	uint64_t data[];
};

struct subject {
	const struct subject_services *services;
	uint32_t key;
	struct memo *memos;
};

struct subject *subject_new(const struct subject_services *services, uint32_t key)
{
	struct subject *subject = alloc_zeroed(1, sizeof(*subject));

	subject->services = services;
	subject->key = key;
	return subject;
}

static void drop(struct subject *subject, struct memo *memo)
{
	HASH_REMOVE(subject->memos, memo);
	free(memo);
}

void subject_free(struct subject *subject)
{
	while (subject && subject->memos)
		drop(subject, subject->memos);
	free(subject);
}

const char *subject_keep(struct subject *subject, const char *text)
{
	return text ? subject->services->keep(subject->services->context, text) : NULL;
}

const char *subject_printf(struct subject *subject, const char *format, ...)
{
	char text[TEXT_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	return subject_keep(subject, text);
}

const char *subject_demangle(struct subject *subject, const char *symbol)
{
	return symbol ? subject->services->demangle(subject->services->context, symbol) : NULL;
}

const char *subject_function_at(struct subject *subject, uint64_t address)
{
	static const char table;
	const char **name = subject_memo(subject, &table, address, 0);

	if (name)
		return *name;

	const char *found =
		subject->services->function_at(subject->services->context, subject->key, address);

	*(const char **)subject_memo(subject, &table, address, sizeof(found)) = found;
	return found;
}

bool subject_read(struct subject *subject, uint64_t address, void *buffer, size_t size)
{
	return subject->services->read(subject->services->context, subject->key, address, buffer,
				       size);
}

void subject_note(struct subject *subject, const char *text)
{
	subject->services->note(subject->services->context, text);
}

static struct memo *find(const struct subject *subject, const void *table, uint64_t handle)
{
	struct memo_key key = { table, handle };
	struct memo *memo;

	HASH_FIND(hh, subject->memos, &key, sizeof(key), memo);
	return memo;
}

void *subject_memo(struct subject *subject, const void *table, uint64_t handle, size_t size)
{
	struct memo *memo = find(subject, table, handle);

	if (memo || !size)
		return memo ? memo->data : NULL;
	if (HASH_COUNT(subject->memos) >= MAX_MEMOS)
		drop(subject, subject->memos);
	memo = alloc_zeroed(1, sizeof(*memo) + size);
	memo->key = (struct memo_key){ table, handle };
	HASH_ADD(hh, subject->memos, key, sizeof(memo->key), memo);
	return memo->data;
}

void subject_forget(struct subject *subject, const void *table, uint64_t handle)
{
	struct memo *memo = find(subject, table, handle);

	if (memo)
		drop(subject, memo);
}

struct group *subject_group(struct subject *subject, const char *runtime, uint64_t handle)
{
	struct group *group = subject_memo(subject, runtime, handle, sizeof(*group));

	if (!group->runtime)
		*group = (struct group){ .runtime = runtime, .size = -1, .rank = -1 };
	return group;
}
