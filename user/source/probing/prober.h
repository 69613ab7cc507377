/* A thread that keeps each traced process's code probed, since files and attaching are slow. */
#pragma once

#include "probe/uprobes.h"
#include "source/probing/shutters.h"
#include "target/code.h"
#include "target/tracker.h"

struct prober;

struct prober_setup {
	/* Runs in the thread. The result must live until the next call. */
	const struct plan *(*plan_for)(void *context, const struct code_file *file, int root_fd);
	/* Likewise, before the plans of a process's files are asked for. May be NULL. */
	void (*survey)(void *context, uint32_t key, const struct code_files *files);
	void *context;
	uint32_t stale_bit; /* its own, of a process's code_stale */
	struct uprobe_programs programs;
	struct shutters *shutters; /* NULL where no probe is ever thinned */
	struct bpf_program *lister;
	bool file_wide;	     /* a file is probed for everyone, not for each process */
	bool expects_probes; /* a process that ends unexamined has probably had calls */
};

enum news_type {
	NEWS_WARNING,
	NEWS_BLIND,	     /* a process's code was not probed for a time */
	NEWS_FILES,	     /* the files of a process that has probes */
	NEWS_RETURN_SITE,    /* it is probed from `until_ns` on */
	NEWS_NO_RETURN_SITE, /* it is unfit for a probe */
};

struct return_address {
	uint64_t address;
	uint16_t probe;
};

struct prober_news {
	enum news_type type;
	char *text; /* the warning, or the file's path; may be NULL */
	uint32_t key;
	int64_t since_ns, until_ns;
	struct return_address site;
	struct code_files *files; /* to take, or NULL */
	struct prober_news *prev, *next;
};

/* Returns NULL with errno set on failure. */
struct prober *prober_new(struct prober_setup setup);
void prober_free(struct prober *prober);

/* Only before the first request, and without shutters. */
void prober_go_file_wide(struct prober *prober);

/* The process's code or threads have changed at `since_ns`; `address` is the new code's, or 0. */
void prober_update(struct prober *prober, const struct process *process, int64_t since_ns,
		   uint64_t address);
/* Updates the processes whose news was lost, or all. */
void prober_update_stale(struct prober *prober, const struct tracker *tracker, bool all,
			 int64_t since_ns);
/* A timed function will return to `address`, past the exits that are probed. */
void prober_add_return_site(struct prober *prober, const struct process *process, uint64_t address,
			    uint16_t probe);
/* From now on, updates also attach the sites that are too dear outside the window of steps. */
void prober_allow_dear(struct prober *prober);
void prober_drop(struct prober *prober, const struct process *process);
/* At the end of a trace: a file that a writer still keeps unprobed becomes news. */
void prober_finish(struct prober *prober);

/* Returns when the thread has done all that it was asked. Until the next request, the caller may
 * use this. */
void prober_wait(struct prober *prober);
struct inspector *prober_inspector(const struct prober *prober);

/* For plan_for(). Takes over the text, and makes it news. */
void prober_warn(void *prober, char *text);

/* The oldest news, or NULL. */
struct prober_news *prober_take_news(struct prober *prober);
void prober_news_free(struct prober_news *news);
