/*
 * Sets uprobes on instructions of a file, for one process or for all.
 *
 * There are no return probes here, and no perf event is inherited: the first crash programs that
 * unwind or switch stacks, and the second makes an unprivileged job's fork() fail.
 */
#include "probe/uprobes.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <utlist.h>

#include "model/alloc.h"
#include "probe/programs.h"

#define ATTACH_UPROBE_MULTI 48 /* BPF_TRACE_UPROBE_MULTI, which libbpf 1.1 does not know */
#define MAX_DETACH_THREADS 32
#define MAX_PAUSED_LINKS 2048

/* A list of links. */
struct uprobes {
	struct bpf_link *single;
	int multi_fd;
	struct uprobes *prev, *next;
};

/* The start of union bpf_attr for BPF_LINK_CREATE. */
struct multi_link {
	__u32 program_fd, target_fd, attach_type, flags;
	__u64 path, offsets, counter_offsets, cookies;
	__u32 count, multi_flags, pid, padding;
};

static int link_multi(int program_fd, const char *path, const struct uprobe_request *request)
{
	struct multi_link link = {
		.program_fd = (__u32)program_fd,
		.attach_type = ATTACH_UPROBE_MULTI,
		.path = (uintptr_t)path,
		.offsets = (uintptr_t)request->offsets,
		.cookies = (uintptr_t)request->cookies,
		.count = (__u32)request->count,
		.pid = (__u32)request->pid,
	};

	return (int)syscall(SYS_bpf, BPF_LINK_CREATE, &link, sizeof(link));
}

bool uprobes_have_multi_links(void)
{
	const struct bpf_insn nothing[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	struct bpf_prog_load_opts options = { .sz = sizeof(options),
					      .expected_attach_type = ATTACH_UPROBE_MULTI };
	struct uprobe_request request = { .offsets = &(uint64_t){ 0 }, .count = 1 };
	int program = bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "GPL", nothing, 2, &options);

	if (program < 0)
		return false;

	/* A kernel that has such links objects to a folder. */
	bool has = link_multi(program, "/", &request) < 0 && errno == EBADF;

	/* They first filtered by thread; the change to processes also refused negative PIDs. */
	request.pid = -1;
	has = has && link_multi(program, "/", &request) < 0 && errno == EINVAL;
	close(program);
	return has;
}

void uprobe_programs_fit(struct uprobe_programs programs)
{
	bool has_multi = uprobes_have_multi_links();

	bpf_program__set_autoload(programs.single, !has_multi);
	bpf_program__set_autoload(programs.multi, has_multi);
	bpf_program__set_expected_attach_type(programs.multi, ATTACH_UPROBE_MULTI);
}

static struct uprobes *add_link(struct uprobes *list, struct bpf_link *single, int multi_fd)
{
	struct uprobes *link = alloc_zeroed(1, sizeof(*link));

	link->single = single;
	link->multi_fd = multi_fd;
	DL_APPEND(list, link);
	return list;
}

static struct uprobes *attach_singly(const struct bpf_program *program, const char *path,
				     const struct uprobe_request *request)
{
	struct uprobes *list = NULL;

	for (size_t i = 0; i < request->count; i++) {
		struct bpf_uprobe_opts options = { .sz = sizeof(options),
						   .bpf_cookie = request->cookies[i] };
		struct bpf_link *link =
			bpf_program__attach_uprobe_opts(program, request->tid ? request->tid : -1,
							path, request->offsets[i], &options);

		if (!link) {
			int error = errno;

			uprobes_detach(list);
			errno = error;
			return NULL;
		}
		list = add_link(list, link, -1);
	}
	return list;
}

/* Its links keep the program alive. */
static struct uprobes *load_and_attach_singly(struct uprobe_programs programs, const char *path,
					      const struct uprobe_request *request)
{
	const char *name = bpf_program__name(programs.single);
	struct bpf_object *copy = programs_load_late(programs.skeleton, name);

	if (!copy)
		return NULL;

	struct uprobes *list =
		attach_singly(bpf_object__find_program_by_name(copy, name), path, request);
	int error = errno;

	bpf_object__close(copy);
	errno = error;
	return list;
}

struct uprobes *uprobes_attach(struct uprobe_programs programs,
			       const struct uprobe_request *request)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", request->file_fd);
	if (bpf_program__autoload(programs.single))
		return attach_singly(programs.single, path, request);
	/* A multi-uprobe link finds the address space through the main thread only. */
	if (request->tid != request->pid)
		return load_and_attach_singly(programs, path, request);

	int fd = link_multi(bpf_program__fd(programs.multi), path, request);

	return fd < 0 ? NULL : add_link(NULL, NULL, fd);
}

static void detach_link(struct uprobes *link)
{
	bpf_link__destroy(link->single);
	if (link->multi_fd >= 0)
		close(link->multi_fd);
	free(link);
}

void uprobes_detach(struct uprobes *uprobes)
{
	struct uprobes *link, *next;

	DL_FOREACH_SAFE(uprobes, link, next)
		detach_link(link);
}

bool uprobes_linger(const struct uprobes *uprobes)
{
	return uprobes && uprobes->single;
}

struct detacher {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct uprobes *queue;
	size_t threads, queued;
	bool paused, finishing;
	bool in_perf; /* a thread is closing a perf event; more would only queue for its lock */
};

static void *detach_queue(void *context)
{
	struct detacher *detacher = context;

	pthread_mutex_lock(&detacher->lock);
	for (struct uprobes *link; (link = detacher->queue);) {
		bool is_perf = link->single && !detacher->finishing;

		if (is_perf && (detacher->in_perf ||
				(detacher->paused && detacher->queued < MAX_PAUSED_LINKS))) {
			pthread_cond_wait(&detacher->changed, &detacher->lock);
			continue;
		}
		DL_DELETE(detacher->queue, link);
		detacher->queued--;
		detacher->in_perf |= is_perf;
		pthread_mutex_unlock(&detacher->lock);
		detach_link(link);
		pthread_mutex_lock(&detacher->lock);
		detacher->in_perf &= !is_perf;
	}
	detacher->threads--;
	pthread_cond_broadcast(&detacher->changed);
	pthread_mutex_unlock(&detacher->lock);
	return NULL;
}

struct detacher *detacher_new(void)
{
	struct detacher *detacher = alloc_zeroed(1, sizeof(*detacher));

	pthread_mutex_init(&detacher->lock, NULL);
	pthread_cond_init(&detacher->changed, NULL);
	return detacher;
}

void detacher_add(struct detacher *detacher, struct uprobes *uprobes)
{
	struct uprobes *link;
	size_t links;
	pthread_t thread;

	DL_COUNT(uprobes, link, links);
	pthread_mutex_lock(&detacher->lock);
	DL_CONCAT(detacher->queue, uprobes);
	detacher->queued += links;
	pthread_cond_broadcast(&detacher->changed);
	for (; links && detacher->threads < MAX_DETACH_THREADS; links--) {
		if (pthread_create(&thread, NULL, detach_queue, detacher))
			break;
		pthread_detach(thread);
		detacher->threads++;
	}
	pthread_mutex_unlock(&detacher->lock);
}

void detacher_pause(struct detacher *detacher, bool paused)
{
	pthread_mutex_lock(&detacher->lock);
	detacher->paused = paused;
	if (!paused)
		pthread_cond_broadcast(&detacher->changed);
	pthread_mutex_unlock(&detacher->lock);
}

void detacher_free(struct detacher *detacher)
{
	if (!detacher)
		return;
	pthread_mutex_lock(&detacher->lock);
	detacher->finishing = true;
	pthread_cond_broadcast(&detacher->changed);
	while (detacher->threads)
		pthread_cond_wait(&detacher->changed, &detacher->lock);
	pthread_mutex_unlock(&detacher->lock);
	uprobes_detach(detacher->queue);
	free(detacher);
}
