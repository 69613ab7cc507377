/* The large variables of the target's files, each file read once, in the background. */
#include "source/memory/catalog.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "bpf/memory.h"
#include "model/alloc.h"
#include "model/clock.h"
#include "probe/inspector.h"

#define MAX_FILES 4096
#define MAX_UNREAD 128 /* each holds two descriptors */

struct catalog {
	struct trace *trace;
	struct catalog_entry *entries;
	bool started;
	pthread_t thread;
	atomic_uint unread;

	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t changed;
	struct catalog_entry *queue;
	bool stopping;
};

static void close_files(struct catalog_entry *entry)
{
	if (entry->file.fd >= 0)
		close(entry->file.fd);
	if (entry->root_fd >= 0)
		close(entry->root_fd);
	entry->file.fd = entry->root_fd = -1;
}

/* NULL when it is time to stop. */
static struct catalog_entry *take_unread(struct catalog *catalog)
{
	pthread_mutex_lock(&catalog->lock);
	while (!catalog->queue && !catalog->stopping)
		pthread_cond_wait(&catalog->changed, &catalog->lock);

	struct catalog_entry *entry = catalog->stopping ? NULL : catalog->queue;

	if (entry)
		catalog->queue = entry->next_unread;
	pthread_mutex_unlock(&catalog->lock);
	return entry;
}

static void *read_entries(void *context)
{
	struct catalog *catalog = context;
	struct inspector *inspector = inspector_new();

	for (struct catalog_entry *entry; (entry = take_unread(catalog));) {
		struct inspected_file file = { entry->file.fd, entry->root_fd, entry->file.path };

		entry->warning = inspector_variables(inspector, &file, VARIABLE_MIN_BYTES,
						     &entry->variables);
		close_files(entry);
		entry->ready = true;
		catalog->unread--;
	}
	inspector_free(inspector);
	return NULL;
}

const struct catalog_entry *catalog_request(struct catalog *catalog, const struct code_file *file,
					    int root_fd)
{
	struct catalog_entry *entry;

	HASH_FIND(hh, catalog->entries, &file->identity, sizeof(file->identity), entry);
	if (entry || HASH_COUNT(catalog->entries) >= MAX_FILES || catalog->unread >= MAX_UNREAD)
		return entry;
	if (!catalog->started && pthread_create(&catalog->thread, NULL, read_entries, catalog))
		return NULL;
	catalog->started = true;
	entry = alloc_zeroed(1, sizeof(*entry));
	entry->file = (struct code_file){ .fd = fcntl(file->fd, F_DUPFD_CLOEXEC, 0),
					  .path = alloc_string(file->path),
					  .identity = file->identity };
	entry->root_fd = fcntl(root_fd, F_DUPFD_CLOEXEC, 0);
	HASH_ADD(hh, catalog->entries, file.identity, sizeof(file->identity), entry);
	catalog->unread++;

	pthread_mutex_lock(&catalog->lock);
	entry->next_unread = catalog->queue;
	catalog->queue = entry;
	pthread_cond_signal(&catalog->changed);
	pthread_mutex_unlock(&catalog->lock);
	return entry;
}

void catalog_wait(struct catalog *catalog, int64_t limit_ns)
{
	for (int64_t end_ns = monotonic_ns() + limit_ns;
	     catalog->unread && monotonic_ns() < end_ns;) {
		tracker_drain(catalog->trace->tracker);
		sleep_ns(NS_PER_MS);
	}
	for (struct catalog_entry *entry = catalog->entries; entry; entry = entry->hh.next) {
		if (!entry->ready || !entry->warning)
			continue;
		trace_remark(catalog->trace, "memory", "%s", entry->warning);
		free(entry->warning);
		entry->warning = NULL;
	}
}

struct catalog *catalog_new(struct trace *trace)
{
	struct catalog *catalog = alloc_zeroed(1, sizeof(*catalog));

	catalog->trace = trace;
	pthread_mutex_init(&catalog->lock, NULL);
	pthread_cond_init(&catalog->changed, NULL);
	return catalog;
}

void catalog_free(struct catalog *catalog)
{
	pthread_mutex_lock(&catalog->lock);
	catalog->stopping = true;
	pthread_cond_signal(&catalog->changed);
	pthread_mutex_unlock(&catalog->lock);
	if (catalog->started)
		pthread_join(catalog->thread, NULL);
	while (catalog->entries) {
		struct catalog_entry *entry = catalog->entries;

		HASH_REMOVE(catalog->entries, entry);
		close_files(entry);
		variables_clear(&entry->variables);
		free(entry->warning);
		free(entry->file.path);
		free(entry);
	}
	free(catalog);
}
