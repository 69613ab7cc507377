/* A thread that keeps each traced process's code probed. */
#include "source/probing/prober.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <unistd.h>
#include <utlist.h>

#include "model/alloc.h"
#include "model/clock.h"
#include "model/number_set.h"
#include "source/probing/attachments.h"

#define MAX_RETURN_SITES 64 /* in one request */
#define MAX_MAPPINGS 32
#define FIRST_RETRY_NS (10 * NS_PER_MS)
#define LONGEST_RETRY_NS NS_PER_S

/* All that has been asked for one process since the thread last served it. */
struct request {
	uint32_t key;
	uint32_t forked_from; /* for a new child */
	pid_t pid;
	int64_t since_ns; /* 0 where its code is as it was */
	int64_t ended_ns;
	struct return_address returns[MAX_RETURN_SITES];
	size_t return_count;
	uint64_t mappings[MAX_MAPPINGS]; /* the latest */
	size_t mapping_count;
	UT_hash_handle hh;
};

struct prober {
	struct prober_setup setup;
	pthread_t thread;
	int wake_fd;
	struct inspector *inspector;
	struct attachments *attachments;
	/* The processes that were seen to have nothing to probe, as their children then have. */
	struct number_set *plain;
	bool has_own_probes;	   /* any process has needed some */
	struct request *postponed; /* until a writer has closed one of the process's files */
	int64_t retry_at_ns, retry_after_ns;

	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t idle;
	struct request *requests;
	struct prober_news *news;
	bool busy, stopping;
	_Atomic bool with_dear, finishing;
};

static void tell(struct prober *prober, struct prober_news value)
{
	struct prober_news *news = alloc_zeroed(1, sizeof(*news)), *each, *next;

	*news = value;
	pthread_mutex_lock(&prober->lock);
	/* Each holds hundreds of descriptors, and a process that is starting has many in a row. */
	DL_FOREACH_SAFE(value.files ? prober->news : NULL, each, next) {
		if (each->files && each->key == value.key) {
			DL_DELETE(prober->news, each);
			prober_news_free(each);
		}
	}
	DL_APPEND(prober->news, news);
	pthread_mutex_unlock(&prober->lock);
}

void prober_warn(void *prober, char *text)
{
	tell(prober, (struct prober_news){ .type = NEWS_WARNING, .text = text });
}

static void tell_blind(struct prober *prober, const struct request *request, const char *path)
{
	tell(prober, (struct prober_news){
			     .type = NEWS_BLIND,
			     .text = path ? alloc_string(path) : NULL,
			     .key = request->key,
			     .since_ns = request->since_ns,
			     .until_ns = request->ended_ns ? request->ended_ns : monotonic_ns(),
		     });
}

static bool has_recipes(const struct plan *plan)
{
	for (size_t i = 0; i < plan->count; i++)
		if (plan->sites[i].cookie.action == ACTION_CALL)
			return true;
	return false;
}

static struct request *find_postponed(const struct prober *prober, uint32_t key)
{
	struct request *postponed;

	HASH_FIND(hh, prober->postponed, &key, sizeof(key), postponed);
	return postponed;
}

static void postpone(struct prober *prober, const struct request *request)
{
	if (find_postponed(prober, request->key))
		return;

	struct request *postponed = alloc_zeroed(1, sizeof(*postponed));

	*postponed = (struct request){ .key = request->key,
				       .pid = request->pid,
				       .since_ns = request->since_ns };
	HASH_ADD(hh, prober->postponed, key, sizeof(postponed->key), postponed);
}

/* Returns since when the process has waited, or 0. */
static int64_t take_postponed(struct prober *prober, uint32_t key)
{
	struct request *postponed = find_postponed(prober, key);
	int64_t since_ns = postponed ? postponed->since_ns : 0;

	if (postponed)
		HASH_REMOVE(prober->postponed, postponed);
	free(postponed);
	return since_ns;
}

/* Returns whether the file holds a runtime, whose decoder may ask for the process's names. */
static bool probe_file(struct prober *prober, const struct request *request,
		       const struct code_files *files, const struct code_file *file)
{
	const struct plan *plan =
		prober->setup.plan_for(prober->setup.context, file, files->root_fd);
	struct owner process = { request->key, request->pid, files->thread, prober->with_dear };
	ssize_t for_all = 0;

	if (prober->setup.file_wide)
		for_all = attachments_add(prober->attachments,
					  (struct owner){ .with_dear = process.with_dear }, file,
					  plan->sites, plan->count);

	ssize_t own = attachments_add(prober->attachments, process, file, plan->sites, plan->count);
	ssize_t error = for_all < 0 ? for_all : own;

	if (error == -ETXTBSY && !prober->finishing) {
		postpone(prober, request);
		return has_recipes(plan);
	}
	if (error < 0 && error != -ESRCH && error != -ESTALE && error != -ETXTBSY)
		prober_warn(
			prober,
			alloc_printf("cannot probe %s in some process (%s), so its calls there are "
				     "missing; check stepscope's limit on open files",
				     file->path, strerror((int)-error)));
	if (for_all || own)
		tell_blind(prober, request, file->path);
	prober->has_own_probes |= own != 0;
	return has_recipes(plan);
}

static void probe_return_site(struct prober *prober, const struct request *request,
			      const struct code_files *files, const struct return_address *place)
{
	struct site site = { .cookie = { .probe = place->probe, .action = ACTION_RETURN_SITE } };
	const struct code_file *file = code_files_at(files, place->address, &site.offset);
	struct owner process = { request->key, request->pid, files->thread, false };
	bool allowed =
		file && inspector_allows_return(
				prober->inspector,
				&(struct inspected_file){ file->fd, files->root_fd, file->path },
				site.offset);
	ssize_t added =
		allowed ? attachments_add(prober->attachments, process, file, &site, 1) : -EINVAL;

	if (added)
		tell(prober, (struct prober_news){ .type = added > 0 ? NEWS_RETURN_SITE
								     : NEWS_NO_RETURN_SITE,
						   .key = request->key,
						   .site = *place,
						   .until_ns = monotonic_ns() });
}

/* Whether code that was to be probed may have come and gone before it could be listed. */
static bool may_have_missed(const struct prober *prober, const struct request *request,
			    const struct code_files *files)
{
	bool is_gone = !files->thread || files->error;

	for (size_t i = 0; i < request->mapping_count && i < MAX_MAPPINGS; i++)
		is_gone |= !code_files_at(files, request->mappings[i], &(uint64_t){ 0 });
	if (!request->since_ns || !is_gone || number_set_has(prober->plain, request->forked_from))
		return false;
	return prober->has_own_probes || (!prober->setup.file_wide && prober->setup.expects_probes);
}

static void serve(struct prober *prober, struct request *request)
{
	struct code_files files = { .root_fd = -1 };
	bool has_runtime = false;

	request->since_ns = take_postponed(prober, request->key) ?: request->since_ns;
	if (!request->ended_ns)
		code_files_list(&files, prober->setup.lister, request->pid, request->key);
	if (may_have_missed(prober, request, &files))
		tell_blind(prober, request, NULL);
	if (request->ended_ns)
		attachments_drop(prober->attachments, request->key);
	if (files.error)
		prober_warn(
			prober,
			alloc_printf(
				"cannot open a file that the job has mapped (%s), so nothing in "
				"it is probed; check stepscope's limit on open files",
				strerror(files.error)));
	if (files.thread) {
		attachments_prune(prober->attachments, request->key, &files);
		if (prober->setup.survey)
			prober->setup.survey(prober->setup.context, request->key, &files);
		for (size_t i = 0; i < request->return_count; i++)
			probe_return_site(prober, request, &files, &request->returns[i]);
		for (size_t i = 0; i < files.count && request->since_ns; i++)
			has_runtime |= probe_file(prober, request, &files, &files.items[i]);
	}
	number_set_put(&prober->plain, request->key,
		       files.thread && !attachments_exist(prober->attachments, request->key));
	/* A new child has its parent's files, and a job may have hundreds of children. */
	if (!has_runtime ||
	    attachments_exist(prober->attachments,
			      request->forked_from ? request->forked_from : UINT32_MAX)) {
		code_files_clear(&files);
		return;
	}

	struct code_files *kept = alloc_zeroed(1, sizeof(*kept));

	*kept = files;
	tell(prober,
	     (struct prober_news){ .type = NEWS_FILES, .key = request->key, .files = kept });
}

/* Takes the lock, which request_send() gives back. */
static struct request *request_open(struct prober *prober, uint32_t key, pid_t pid)
{
	struct request *request;

	pthread_mutex_lock(&prober->lock);
	HASH_FIND(hh, prober->requests, &key, sizeof(key), request);
	if (!request) {
		request = alloc_zeroed(1, sizeof(*request));
		request->key = key;
		request->pid = pid;
		HASH_ADD(hh, prober->requests, key, sizeof(request->key), request);
	}
	return request;
}

static void request_send(struct prober *prober)
{
	pthread_mutex_unlock(&prober->lock);
	eventfd_write(prober->wake_fd, 1);
}

static void probe_again(void *prober, uint32_t key, pid_t pid, int64_t since_ns)
{
	struct request *request = request_open(prober, key, pid);

	request->forked_from = 0;
	if (!request->since_ns)
		request->since_ns = since_ns;
	request_send(prober);
}

static void probe_after_writer(void *context, uint32_t key, pid_t pid, int64_t since_ns)
{
	struct prober *prober = context;

	prober->retry_after_ns = FIRST_RETRY_NS;
	prober->retry_at_ns = since_ns + FIRST_RETRY_NS;
	probe_again(prober, key, pid, since_ns);
}

static int64_t ns_until_retry(const struct prober *prober)
{
	return prober->finishing ? 0 : MAX(prober->retry_at_ns - monotonic_ns(), 0);
}

/* The kernel tells of a close before it grants a lease again, so a timer has to do. */
static void retry_postponed(struct prober *prober)
{
	if (!prober->postponed || ns_until_retry(prober))
		return;
	prober->retry_after_ns = MIN(2 * prober->retry_after_ns, LONGEST_RETRY_NS);
	prober->retry_at_ns = monotonic_ns() + prober->retry_after_ns;
	for (const struct request *each = prober->postponed; each; each = each->hh.next)
		probe_again(prober, each->key, each->pid, each->since_ns);
}

static int patience_ms(const struct prober *prober)
{
	return prober->postponed ? (int)howmany(ns_until_retry(prober), NS_PER_MS) : -1;
}

/* NULL when there is nothing to do. */
static struct request *next_request(struct prober *prober, bool *stopping)
{
	pthread_mutex_lock(&prober->lock);

	struct request *request = prober->requests;

	*stopping = prober->stopping;
	prober->busy = request || (prober->finishing && prober->postponed);
	if (request)
		HASH_REMOVE(prober->requests, request);
	else if (!prober->busy)
		pthread_cond_broadcast(&prober->idle);
	pthread_mutex_unlock(&prober->lock);
	return request;
}

static void *run(void *context)
{
	struct prober *prober = context;
	struct pollfd waits[] = {
		{ .fd = prober->wake_fd, .events = POLLIN },
		{ .fd = attachments_watch_fd(prober->attachments), .events = POLLIN },
	};

	for (;;) {
		bool stopping;
		struct request *request = next_request(prober, &stopping);

		if (!request && stopping)
			return NULL;
		attachments_set_busy(prober->attachments, request);
		if (!request && poll(waits, ARRAY_SIZE(waits), patience_ms(prober)) > 0)
			eventfd_read(prober->wake_fd, &(eventfd_t){ 0 });
		attachments_drop_rewritten(prober->attachments, probe_after_writer, prober);
		if (request && !stopping)
			serve(prober, request);
		if (!stopping)
			retry_postponed(prober);
		free(request);
	}
}

void prober_update(struct prober *prober, const struct process *process, int64_t since_ns,
		   uint64_t address)
{
	struct request *request = request_open(prober, process->key, process->pid);
	bool is_new_child = process->origin == ORIGIN_FORK && since_ns == process->start_ns;

	request->forked_from = is_new_child ? process->parent_key : 0;
	if (address)
		request->mappings[request->mapping_count++ % MAX_MAPPINGS] = address;
	if (!request->since_ns)
		request->since_ns = since_ns;
	request_send(prober);
}

void prober_update_stale(struct prober *prober, const struct tracker *tracker, bool all,
			 int64_t since_ns)
{
	uint32_t bit = prober->setup.stale_bit;

	for (struct process *each = tracker_processes(tracker); each; each = each->hh.next) {
		if (each->shared && (all || each->shared->code_stale & bit)) {
			__atomic_fetch_and(&each->shared->code_stale, ~bit, __ATOMIC_SEQ_CST);
			prober_update(prober, each, since_ns, 0);
		}
	}
}

void prober_add_return_site(struct prober *prober, const struct process *process, uint64_t address,
			    uint16_t probe)
{
	struct request *request = request_open(prober, process->key, process->pid);

	if (request->return_count < MAX_RETURN_SITES)
		request->returns[request->return_count++] =
			(struct return_address){ address, probe };
	request_send(prober);
}

void prober_go_file_wide(struct prober *prober)
{
	prober->setup.file_wide = true;
}

void prober_allow_dear(struct prober *prober)
{
	prober->with_dear = true;
}

void prober_drop(struct prober *prober, const struct process *process)
{
	request_open(prober, process->key, process->pid)->ended_ns = process->end_ns;
	request_send(prober);
}

void prober_finish(struct prober *prober)
{
	pthread_mutex_lock(&prober->lock);
	prober->finishing = true;
	prober->busy = true;
	request_send(prober);
}

void prober_wait(struct prober *prober)
{
	pthread_mutex_lock(&prober->lock);
	while (prober->requests || prober->busy)
		pthread_cond_wait(&prober->idle, &prober->lock);
	pthread_mutex_unlock(&prober->lock);
}

struct inspector *prober_inspector(const struct prober *prober)
{
	return prober->inspector;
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
	if (news->files)
		code_files_clear(news->files);
	free(news->files);
	free(news->text);
	free(news);
}

static void destroy(struct prober *prober)
{
	for (struct prober_news *news; (news = prober_take_news(prober));)
		prober_news_free(news);
	number_set_clear(&prober->plain);
	while (prober->postponed)
		take_postponed(prober, prober->postponed->key);
	attachments_free(prober->attachments);
	inspector_free(prober->inspector);
	if (prober->wake_fd >= 0)
		close(prober->wake_fd);
	free(prober);
}

struct prober *prober_new(struct prober_setup setup)
{
	struct prober *prober = alloc_zeroed(1, sizeof(*prober));

	prober->setup = setup;
	prober->retry_after_ns = FIRST_RETRY_NS;
	prober->inspector = inspector_new();
	prober->attachments = attachments_new(setup.programs, setup.shutters);
	prober->wake_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
	pthread_mutex_init(&prober->lock, NULL);
	pthread_cond_init(&prober->idle, NULL);

	int error =
		prober->wake_fd < 0 ? errno : pthread_create(&prober->thread, NULL, run, prober);

	if (!error)
		return prober;
	destroy(prober);
	errno = error;
	return NULL;
}

void prober_free(struct prober *prober)
{
	if (!prober)
		return;
	pthread_mutex_lock(&prober->lock);
	prober->stopping = true;
	request_send(prober);
	pthread_join(prober->thread, NULL);
	destroy(prober);
}
