/* A thread that keeps each traced process's code probed, since files and attaching are slow. */
#pragma once

#include "probe/uprobes.h"
#include "source/calls/plans.h"

struct prober;

struct prober_setup {
	struct plans *plans; /* the thread's own, but for the time after prober_wait() */
	struct uprobe_programs programs;
	struct bpf_program *lister;
};

/* Something that the thread has to say: a warning, or that a process went unprobed for a time. */
struct prober_news {
	char *warning; /* or NULL */
	uint32_t key;
	char *path;
	int64_t since_ns, until_ns;
	struct prober_news *prev, *next;
};

/* Returns NULL with errno set on failure. */
struct prober *prober_new(struct prober_setup setup);
void prober_free(struct prober *prober);

/* The process's code or threads have changed at `since_ns`. */
void prober_update(struct prober *prober, const struct process *process, int64_t since_ns);
void prober_drop(struct prober *prober, const struct process *process);

/* Returns when the thread has done all that it was asked. */
void prober_wait(struct prober *prober);

/* The oldest news, or NULL. */
struct prober_news *prober_take_news(struct prober *prober);
void prober_news_free(struct prober_news *news);
