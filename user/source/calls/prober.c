/* A thread that keeps each traced process's code probed. */
#include "source/calls/prober.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "model/alloc.h"
#include "model/clock.h"

struct request {
	uint32_t key;
	pid_t pid;
	int64_t since_ns;
	bool drop;
	UT_hash_handle hh;
};

struct attachment {
	const struct plan *plan;
	struct uprobes *uprobes; /* NULL where attaching failed */
	pid_t thread;
};

struct probed_process {
	uint32_t key;
	struct attachment *attachments;
	size_t count, capacity;
	UT_hash_handle hh;
};

struct prober {
	struct prober_setup setup;
	pthread_t thread;
	struct probed_process *processes;
	struct detacher *detacher;

	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t changed;
	struct request *requests;
	struct prober_news *news;
	bool busy, stopping;
};

static void tell(struct prober *prober, struct prober_news value)
{
	struct prober_news *news = alloc_zeroed(1, sizeof(*news));

	*news = value;
	pthread_mutex_lock(&prober->lock);
	DL_APPEND(prober->news, news);
	pthread_mutex_unlock(&prober->lock);
}

static void drop(struct prober *prober, struct probed_process *process)
{
	for (size_t i = 0; i < process->count; i++)
		detacher_add(prober->detacher, process->attachments[i].uprobes);
	HASH_REMOVE(prober->processes, process);
	free(process->attachments);
	free(process);
}

static bool is_attached(const struct probed_process *process, const struct plan *plan)
{
	for (size_t i = 0; i < process->count; i++)
		if (process->attachments[i].plan == plan)
			return true;
	return false;
}

static void attach(struct prober *prober, struct probed_process *process,
		   const struct request *request, const struct code_file *file,
		   struct attachment attachment)
{
	const struct plan *plan = attachment.plan;
	uint64_t *cookies = alloc_zeroed(plan->count, sizeof(*cookies));
	struct uprobe_request probes = {
		file->fd, request->pid, attachment.thread, plan->offsets, cookies, plan->count,
	};

	for (size_t i = 0; i < plan->count; i++)
		cookies[i] = (uint64_t)request->key << 32 | plan->recipes[i];
	attachment.uprobes = uprobes_attach(prober->setup.programs, &probes);
	if (!attachment.uprobes && errno != ESRCH)
		tell(prober,
		     (struct prober_news){
			     .warning = alloc_printf("cannot probe %s in process %d (%s), so its "
						     "calls are not counted",
						     file->path, request->pid, strerror(errno)) });
	*ARRAY_PUSH(process->attachments, process->count, process->capacity) = attachment;
	free(cookies);
}

static void update(struct prober *prober, struct probed_process *process,
		   const struct request *request)
{
	struct code_files files;

	code_files_list(&files, prober->setup.lister, request->pid, request->key);
	for (size_t i = 0; i < files.count && files.thread_count; i++) {
		char *warning;
		const struct plan *plan = plans_for(prober->setup.plans, &files.items[i], &warning);

		if (warning)
			tell(prober, (struct prober_news){ .warning = warning });
		if (plan->count && !is_attached(process, plan))
			attach(prober, process, request, &files.items[i],
			       (struct attachment){ .plan = plan, .thread = files.threads[0] });
	}
	code_files_clear(&files);
}

static void serve(struct prober *prober, const struct request *request)
{
	struct probed_process *process;

	HASH_FIND(hh, prober->processes, &request->key, sizeof(request->key), process);
	if (!process) {
		process = alloc_zeroed(1, sizeof(*process));
		process->key = request->key;
		HASH_ADD(hh, prober->processes, key, sizeof(process->key), process);
	}
	if (request->drop)
		drop(prober, process);
	else
		update(prober, process, request);
}

static void *run(void *context)
{
	struct prober *prober = context;

	pthread_mutex_lock(&prober->lock);
	while (!prober->stopping) {
		struct request *request = prober->requests;

		prober->busy = request;
		if (!request) {
			pthread_cond_broadcast(&prober->changed);
			pthread_cond_wait(&prober->changed, &prober->lock);
			continue;
		}
		HASH_REMOVE(prober->requests, request);
		pthread_mutex_unlock(&prober->lock);
		serve(prober, request);
		free(request);
		pthread_mutex_lock(&prober->lock);
	}
	pthread_mutex_unlock(&prober->lock);
	return NULL;
}

static void ask(struct prober *prober, const struct process *process, int64_t since_ns,
		bool to_drop)
{
	struct request *request;

	pthread_mutex_lock(&prober->lock);
	HASH_FIND(hh, prober->requests, &process->key, sizeof(process->key), request);
	if (!request) {
		request = alloc_zeroed(1, sizeof(*request));
		*request = (struct request){ .key = process->key,
					     .pid = process->pid,
					     .since_ns = since_ns };
		HASH_ADD(hh, prober->requests, key, sizeof(request->key), request);
	}
	request->drop |= to_drop;
	pthread_cond_broadcast(&prober->changed);
	pthread_mutex_unlock(&prober->lock);
}

void prober_update(struct prober *prober, const struct process *process, int64_t since_ns)
{
	ask(prober, process, since_ns, false);
}

void prober_drop(struct prober *prober, const struct process *process)
{
	ask(prober, process, 0, true);
}

void prober_wait(struct prober *prober)
{
	pthread_mutex_lock(&prober->lock);
	while (prober->requests || prober->busy)
		pthread_cond_wait(&prober->changed, &prober->lock);
	pthread_mutex_unlock(&prober->lock);
}

struct prober_news *prober_take_news(struct prober *prober)
{
	pthread_mutex_lock(&prober->lock);

	struct prober_news *news = prober->news;

	if (news)
		DL_DELETE(prober->news, news);
	pthread_mutex_unlock(&prober->lock);
	return news;
}

void prober_news_free(struct prober_news *news)
{
	free(news->warning);
	free(news->path);
	free(news);
}

struct prober *prober_new(struct prober_setup setup)
{
	struct prober *prober = alloc_zeroed(1, sizeof(*prober));

	prober->setup = setup;
	prober->detacher = detacher_new();
	pthread_mutex_init(&prober->lock, NULL);
	pthread_cond_init(&prober->changed, NULL);

	int error = pthread_create(&prober->thread, NULL, run, prober);

	if (!error)
		return prober;
	detacher_free(prober->detacher);
	free(prober);
	errno = error;
	return NULL;
}

void prober_free(struct prober *prober)
{
	if (!prober)
		return;
	pthread_mutex_lock(&prober->lock);
	prober->stopping = true;
	pthread_cond_broadcast(&prober->changed);
	pthread_mutex_unlock(&prober->lock);
	pthread_join(prober->thread, NULL);

	while (prober->requests) {
		struct request *request = prober->requests;

		HASH_REMOVE(prober->requests, request);
		free(request);
	}
	while (prober->processes)
		drop(prober, prober->processes);
	for (struct prober_news *news; (news = prober_take_news(prober));)
		prober_news_free(news);
	detacher_free(prober->detacher);
	free(prober);
}
