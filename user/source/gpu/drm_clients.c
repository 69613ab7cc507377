/* A DRM device's use per process, from fdinfo as the kernel's drm-usage-stats.rst describes it. */
#include "source/gpu/drm_clients.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "model/alloc.h"
#include "target/procfs.h"

#define FDINFO_SIZE 8192
#define MOST_CLIENTS 4096

/* The classes of engines that run kernels; copies and video do not count. */
enum {
	ENGINE_RENDER,
	ENGINE_COMPUTE,
	ENGINE_COUNT
};

struct engine {
	bool known;
	uint64_t busy;	/* ns, or cycles */
	uint64_t clock; /* in cycles; 0 where `busy` is in ns */
	uint64_t capacity;
	double share; /* since the last reading, or NAN */
};

struct drm_client {
	uint64_t id;
	int pid;
	bool has_id, on_device, uses_kfd, has_resident, has_legacy;
	uint64_t resident_bytes, legacy_bytes;
	struct engine engines[ENGINE_COUNT];
};

void drm_clients_clear(struct drm_clients *clients)
{
	free(clients->items);
	*clients = (struct drm_clients){ 0 };
}

static const char *after(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) ? NULL : text + strlen(prefix);
}

/* By the names of amdgpu, i915 and xe. */
static struct engine *engine_of(struct drm_client *client, const char *key, const char *prefix)
{
	const char *name = after(key, prefix);

	if (!name)
		return NULL;
	if (!strcmp(name, "gfx") || !strcmp(name, "render") || !strcmp(name, "rcs"))
		return &client->engines[ENGINE_RENDER];
	if (!strcmp(name, "compute") || !strcmp(name, "ccs"))
		return &client->engines[ENGINE_COMPUTE];
	return NULL;
}

static void parse_number(struct drm_client *client, const char *key, const char *text)
{
	char *unit;
	uint64_t value = strtoull(text, &unit, 10);
	uint64_t bytes = value << (!strcmp(unit, " KiB") ? 10 : !strcmp(unit, " MiB") ? 20 : 0);
	struct engine *engine;

	if (!strcmp(key, "drm-client-id")) {
		client->id = value;
		client->has_id = true;
	} else if (after(key, "drm-resident-vram") || after(key, "drm-resident-local")) {
		client->resident_bytes += bytes;
		client->has_resident = true;
	} else if (!strcmp(key, "drm-memory-vram")) {
		client->legacy_bytes = bytes;
		client->has_legacy = true;
	} else if ((engine = engine_of(client, key, "drm-engine-")) ||
		   (engine = engine_of(client, key, "drm-cycles-"))) {
		engine->busy = value;
		engine->known = true;
	} else if ((engine = engine_of(client, key, "drm-total-cycles-"))) {
		engine->clock = value;
	} else if ((engine = engine_of(client, key, "drm-engine-capacity-"))) {
		engine->capacity = value;
	}
}

static struct drm_client read_client(const char *root, const char *pci_address,
				     const struct drm_file *file)
{
	struct drm_client client = { .pid = file->pid, .uses_kfd = file->uses_kfd };
	char text[FDINFO_SIZE], *rest = text, *line;

	text[procfs_read_start(text, sizeof(text) - 1, "%s/proc/%d/fdinfo/%d", root, file->pid,
			       file->fd)] = '\0';
	while ((line = strsep(&rest, "\n"))) {
		const char *key = strsep(&line, ":");

		if (!line)
			continue;
		line += strspn(line, " \t");
		if (!strcmp(key, "drm-pdev"))
			client.on_device = !strcmp(line, pci_address);
		else if (isdigit((unsigned char)*line))
			parse_number(&client, key, line);
	}
	return client;
}

static struct drm_client *find(const struct drm_clients *clients, uint64_t id)
{
	for (size_t i = 0; i < clients->count; i++)
		if (clients->items[i].id == id)
			return &clients->items[i];
	return NULL;
}

/* `before` may be NULL. */
static double advance(struct engine *engine, const struct engine *before, int64_t elapsed_ns)
{
	if (!engine->known)
		return NAN;
	if (!before || !before->known)
		return engine->busy || !elapsed_ns ? NAN : 0;
	/* A driver may fall back for a while, and the larger value then stands. */
	if (engine->busy < before->busy)
		engine->busy = before->busy;

	double span = engine->clock ? (double)(int64_t)(engine->clock - before->clock)
				    : (double)elapsed_ns;

	if (span <= 0)
		return NAN;
	return (double)(engine->busy - before->busy) / span /
	       (double)(engine->capacity ? engine->capacity : 1);
}

/* The busiest class's share, summed over the clients of a process, or of all for PID 0. */
static double share_of(const struct drm_clients *clients, int pid)
{
	double sums[ENGINE_COUNT] = { 0 };
	bool any_timed = false;

	for (size_t i = 0; i < clients->count; i++) {
		const struct drm_client *client = &clients->items[i];
		bool timed = false;

		if (pid && client->pid != pid)
			continue;
		for (int kind = 0; kind < ENGINE_COUNT; kind++) {
			if (!client->engines[kind].known)
				continue;
			if (isnan(client->engines[kind].share))
				return NAN;
			sums[kind] += client->engines[kind].share;
			timed = true;
		}
		if (client->uses_kfd || (!timed && !pid))
			return NAN;
		any_timed |= timed;
	}
	if (pid && !any_timed)
		return NAN;
	return fmin(fmax(sums[ENGINE_RENDER], sums[ENGINE_COMPUTE]), 1);
}

static void add_to_process(struct gpu_reading *reading, const struct drm_clients *clients,
			   const struct drm_client *client)
{
	struct gpu_process *process = reading->processes;

	while (process < reading->processes + reading->process_count && process->pid != client->pid)
		process++;
	if (process == reading->processes + MAX_GPU_PROCESSES)
		return;
	if (process == reading->processes + reading->process_count) {
		double share = share_of(clients, client->pid);

		reading->process_count++;
		process->pid = client->pid;
		if (!isnan(share)) {
			process->known |= GPU_BIT(GPU_UTILIZATION);
			process->utilization = share;
		}
	}
	if (client->has_resident || client->has_legacy) {
		process->known |= GPU_BIT(GPU_MEMORY_USED_BYTES);
		process->memory_used_bytes +=
			client->has_resident ? client->resident_bytes : client->legacy_bytes;
	}
}

double drm_clients_read(struct drm_clients *clients, const char *root, const char *pci_address,
			const struct drm_files *files, int64_t now_ns, struct gpu_reading *reading)
{
	struct drm_clients now = { .time_ns = now_ns };
	int64_t elapsed_ns = clients->time_ns ? now_ns - clients->time_ns : 0;
	bool whole = elapsed_ns && !files->denied;
	size_t stayed = 0;

	for (size_t i = 0; i < files->count && now.count < MOST_CLIENTS; i++) {
		struct drm_client client = read_client(root, pci_address, &files->items[i]);

		/* The file was closed, or the kernel keeps no statistics. */
		whole &= client.has_id;
		/* dup() and fork() share a client, which counts for the first process only. */
		if (!client.has_id || !client.on_device || find(&now, client.id))
			continue;

		const struct drm_client *before = find(clients, client.id);

		stayed += before != NULL;
		for (int kind = 0; kind < ENGINE_COUNT; kind++)
			client.engines[kind].share =
				advance(&client.engines[kind],
					before ? &before->engines[kind] : NULL, elapsed_ns);
		*ARRAY_PUSH(now.items, now.count, now.capacity) = client;
	}
	for (size_t i = 0; i < now.count; i++)
		add_to_process(reading, &now, &now.items[i]);
	/* A client that has left took its last work with it. */
	whole &= stayed == clients->count;
	drm_clients_clear(clients);
	*clients = now;
	return whole ? share_of(clients, 0) : NAN;
}
