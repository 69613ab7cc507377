/*
 * Which Slurm jobs run on this node. Only the few folders in which Slurm makes its cgroups are
 * listed, and inotify on the same folders tells of the jobs that come and go between two looks.
 */
#include "target/running_jobs.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "model/alloc.h"
#include "model/name_set.h"
#include "target/cgroup_path.h"
#include "target/procfs.h"
#include "target/slurm.h"
#include "target/state_file.h"

#define MAX_JOBS 1024
#define MAX_PLACES 4096
#define MAX_ASKS 3
#define MAX_READS 16

struct job {
	char folder_name[16]; /* job_NUMBER or a SLUID */
	int number;	      /* negative where it is unknown */
	int asks;
	bool runs; /* at the latest look */
	bool ran;  /* in this interval */
};

/* A folder in which jobs' cgroups, or those above them, are made. */
struct place {
	int watch;
	char *folder, *path;
};

struct running_jobs {
	struct cgroup_tree hierarchies;
	int inotify;
	struct place *places;
	size_t place_count, place_capacity;
	struct job *items;
	size_t count, capacity;
	bool unnamed_ran;
};

static struct job *find_job(const struct running_jobs *jobs, const char *folder_name)
{
	for (size_t i = 0; i < jobs->count; i++)
		if (strcmp(jobs->items[i].folder_name, folder_name) == 0)
			return &jobs->items[i];
	return NULL;
}

/* NULL unless `path` is a job's own cgroup. */
static struct job *job_at(struct running_jobs *jobs, const char *path)
{
	int number;

	if (path[cgroup_path_job(path, &number)])
		return NULL;

	struct job *job = find_job(jobs, basename(path));

	if (job || jobs->count == MAX_JOBS)
		return job;
	job = ARRAY_PUSH(jobs->items, jobs->count, jobs->capacity);
	*job = (struct job){ .number = number };
	snprintf(job->folder_name, sizeof(job->folder_name), "%s", basename(path));
	return job;
}

/* Slurm leaves empty cgroups behind when it cannot remove them. */
static bool has_processes(const char *folder)
{
	char *events = procfs_read(NULL, "%s/cgroup.events", folder), byte;
	bool has = events && strstr(events, "populated 1");
	struct cgroup_tree tree = { 0 };

	if (!events)
		cgroup_tree_add(&tree, folder, "/");
	for (size_t i = 0; i < tree.count && !has; i++)
		has = procfs_read_start(&byte, 1, "%s/cgroup.procs", tree.nodes[i].folder);
	cgroup_tree_clear(&tree);
	free(events);
	return has;
}

static bool is_slurms(const char *path)
{
	return strstr(basename(path), "slurm");
}

static bool is_users(const char *parent, const char *path)
{
	return is_slurms(parent) && strncmp(basename(path), "uid_", 4) == 0;
}

static bool leads_to_jobs(const char *parent, const char *path)
{
	const char *suffix = strrchr(path, '.');

	return is_slurms(path) || is_users(parent, path) ||
	       (!parent[1] && suffix && strcmp(suffix, ".slice") == 0);
}

static char *path_below(const char *parent, const char *name)
{
	return alloc_printf("%s/%s", parent[1] ? parent : "", name);
}

/* The watch comes before the listing, so that no cgroup falls between the two. */
static void add_place(struct running_jobs *jobs, const char *folder, const char *path)
{
	if (jobs->place_count < MAX_PLACES)
		*ARRAY_PUSH(jobs->places, jobs->place_count, jobs->place_capacity) = (struct place){
			inotify_add_watch(jobs->inotify, folder, IN_CREATE | IN_ONLYDIR),
			alloc_string(folder),
			alloc_string(path),
		};
}

static void look_at_job(struct job *job, const char *folder)
{
	if (job->runs || !has_processes(folder))
		return;
	job->runs = job->ran = true;
	if (job->number < 0 && job->asks++ < MAX_ASKS)
		job->number = slurm_ask_members(folder).job;
}

static void look_in(struct running_jobs *jobs, struct place place)
{
	struct folder_list children = { 0 };

	folder_list_add(&children, place.folder);
	for (size_t i = 0; i < children.count; i++) {
		char *path = path_below(place.path, basename(children.paths[i]));
		struct job *job = job_at(jobs, path);

		if (job)
			look_at_job(job, children.paths[i]);
		else if (leads_to_jobs(place.path, path))
			add_place(jobs, children.paths[i], path);
		free(path);
	}
	folder_list_clear(&children);
}

static bool is_watched(const struct running_jobs *jobs, int watch)
{
	for (size_t i = 0; i < jobs->place_count; i++)
		if (jobs->places[i].watch == watch)
			return true;
	return false;
}

static void look(struct running_jobs *jobs)
{
	struct place *before = jobs->places;
	size_t count = jobs->place_count;

	jobs->places = NULL;
	jobs->place_count = jobs->place_capacity = 0;
	for (size_t i = 0; i < jobs->count; i++)
		jobs->items[i].runs = false;
	for (size_t i = 0; i < jobs->hierarchies.count; i++)
		add_place(jobs, jobs->hierarchies.nodes[i].folder, jobs->hierarchies.nodes[i].path);
	for (size_t i = 0; i < jobs->place_count; i++)
		look_in(jobs, jobs->places[i]);
	for (size_t i = 0; i < count; i++) {
		if (!is_watched(jobs, before[i].watch))
			inotify_rm_watch(jobs->inotify, before[i].watch);
		free(before[i].folder);
		free(before[i].path);
	}
	free(before);
}

/* Returns whether the new cgroup may hold jobs. */
static bool note_creation(struct running_jobs *jobs, const struct place *place, const char *name)
{
	char *path = path_below(place->path, name);
	struct job *job = job_at(jobs, path);
	bool leads = leads_to_jobs(place->path, path);

	if (job)
		job->ran = true;
	/* v1 makes a user's folder for the first job, and removes it with the last. */
	jobs->unnamed_ran |= is_users(place->path, path);
	free(path);
	return leads;
}

static bool read_events(struct running_jobs *jobs)
{
	_Alignas(struct inotify_event) char buffer[16 * (sizeof(struct inotify_event) + NAME_MAX)];
	bool has_new_place = false;
	ssize_t size;

	for (int n = 0; n < MAX_READS && (size = read(jobs->inotify, buffer, sizeof(buffer))) > 0;
	     n++) {
		for (const char *at = buffer; at < buffer + size;) {
			const struct inotify_event *event = (const struct inotify_event *)at;

			at += sizeof(*event) + event->len;
			for (size_t i = 0; i < jobs->place_count && event->mask & IN_ISDIR; i++)
				if (jobs->places[i].watch == event->wd && event->len)
					has_new_place |=
						note_creation(jobs, &jobs->places[i], event->name);
		}
	}
	return has_new_place;
}

void running_jobs_notice(struct running_jobs *jobs)
{
	if (read_events(jobs))
		look(jobs);
}

static char *name_of(const struct job *job)
{
	return job->number < 0 ? alloc_string(job->folder_name) : alloc_printf("%d", job->number);
}

bool running_jobs_turn(struct running_jobs *jobs, char **names)
{
	struct name_set set = { 0 };
	size_t kept = 0;

	read_events(jobs);
	look(jobs);
	for (size_t i = 0; i < jobs->count; i++) {
		struct job job = jobs->items[i];
		char *name = job.ran ? name_of(&job) : NULL;

		name_set_add(&set, name);
		free(name);
		if (job.runs)
			jobs->items[kept++] = job;
	}
	jobs->count = kept;
	*names = name_set_take(&set);

	bool any = *names || jobs->unnamed_ran;

	jobs->unnamed_ran = false;
	return any;
}

char *running_jobs_name(const struct running_jobs *jobs, const char *path)
{
	int number;
	size_t length = cgroup_path_job(path, &number);

	if (!length)
		return NULL;
	if (number >= 0)
		return alloc_printf("%d", number);

	char *own = alloc_printf("%.*s", (int)length, path);
	const struct job *job = find_job(jobs, basename(own));
	char *name = job ? name_of(job) : alloc_string(basename(own));

	free(own);
	return name;
}

int running_jobs_fd(const struct running_jobs *jobs)
{
	return jobs->inotify;
}

struct running_jobs *running_jobs_new(struct cgroup_tree *hierarchies)
{
	struct running_jobs *jobs = alloc_zeroed(1, sizeof(*jobs));

	jobs->hierarchies = *hierarchies;
	*hierarchies = (struct cgroup_tree){ 0 };
	jobs->inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	look(jobs);
	return jobs;
}

void running_jobs_free(struct running_jobs *jobs)
{
	if (!jobs)
		return;
	for (size_t i = 0; i < jobs->place_count; i++) {
		free(jobs->places[i].folder);
		free(jobs->places[i].path);
	}
	if (jobs->inotify >= 0)
		close(jobs->inotify);
	cgroup_tree_clear(&jobs->hierarchies);
	free(jobs->places);
	free(jobs->items);
	free(jobs);
}
