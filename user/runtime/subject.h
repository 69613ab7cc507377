/* A traced process as a runtime's decoder sees it: its memory, its handles and its groups. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* A communicator. Unknown numbers are negative, and unknown texts NULL. */
struct group {
	const char *runtime;
	const char *identity; /* the same in all its ranks */
	const char *name;
	int64_t size, rank;

	/* For the writer of rows. */
	int64_t number, calls;
	struct {
		const char *identity, *name;
		int64_t size, rank;
	} written;
};

/* What the caller provides. Texts that these return are kept for the whole trace. */
struct subject_services {
	void *context;
	const char *(*keep)(void *context, const char *text);
	const char *(*demangle)(void *context, const char *symbol);
	const char *(*function_at)(void *context, uint32_t key, uint64_t address);
	bool (*read)(void *context, uint32_t key, uint64_t address, void *buffer, size_t size);
	void (*note)(void *context, const char *text);
};

struct subject;

struct subject *subject_new(const struct subject_services *services, uint32_t key);
void subject_free(struct subject *subject);

/* A lasting copy, the same pointer for the same text; NULL once too many are kept. */
const char *subject_keep(struct subject *subject, const char *text);
const char *subject_printf(struct subject *subject, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* With parameters. The name of the function at an address is NULL in a stripped file. */
const char *subject_demangle(struct subject *subject, const char *symbol);
const char *subject_function_at(struct subject *subject, uint64_t address);

/* The memory as it is now, up to a second after the call; the process may be gone. */
bool subject_read(struct subject *subject, uint64_t address, void *buffer, size_t size);

/* A warning, which is given once per trace. */
void subject_note(struct subject *subject, const char *text);

/*
 * Zeroed memory that stays with a handle, in the table that the address `table` stands for. With
 * `size` 0 it is only looked up. Beyond 65,536 handles, the oldest are forgotten.
 */
void *subject_memo(struct subject *subject, const void *table, uint64_t handle, size_t size);
void subject_forget(struct subject *subject, const void *table, uint64_t handle);

/* The group behind a handle; a new one after subject_forget(subject, runtime, handle). */
struct group *subject_group(struct subject *subject, const char *runtime, uint64_t handle);
