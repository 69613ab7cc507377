/* A thread that runs each process's search when it is due. */
#include "source/python/finder.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#include "model/alloc.h"
#include "model/clock.h"
#include "source/python/outcome.h"

struct posting {
	enum finder_event event;
	uint32_t key, forked_from;
	pid_t pid;
	int64_t time_ns;
};

struct finder {
	struct search_common *common;
	pthread_t thread;
	bool running;
	struct search *searches;

	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t changed;
	struct posting *postings;
	size_t posting_count, posting_capacity;
	struct search_news *news;
	size_t news_taken, news_count, news_capacity;
	bool awaited, stopping;
};

static void keep_news(void *context, struct search_news news)
{
	struct finder *finder = context;

	pthread_mutex_lock(&finder->lock);
	*ARRAY_PUSH(finder->news, finder->news_count, finder->news_capacity) = news;
	pthread_mutex_unlock(&finder->lock);
}

static struct search *search_of(struct finder *finder, uint32_t key)
{
	struct search *search;

	HASH_FIND(hh, finder->searches, &key, sizeof(key), search);
	return search;
}

static void apply(struct finder *finder, const struct posting *posting)
{
	struct search *search = search_of(finder, posting->key);

	if (!search && posting->event == FINDER_BEGAN) {
		search = search_new(posting->key, posting->pid, posting->time_ns,
				    search_of(finder, posting->forked_from));
		HASH_ADD(hh, finder->searches, key, sizeof(search->key), search);
	} else if (search && posting->event == FINDER_ENDED) {
		HASH_REMOVE(finder->searches, search);
		search_end(search, finder->common, posting->time_ns);
	} else if (search) {
		search_wake(search, posting->event == FINDER_FREED);
	}
}

/* Runs one search, or with `all_fresh` every fresh one. Returns when the next may be due. */
static int64_t advance(struct finder *finder, bool all_fresh)
{
	struct search *first = NULL;

	for (struct search *each = finder->searches; each; each = each->hh.next) {
		if (all_fresh && each->fresh)
			search_advance(each, finder->common);
		if (!first || each->due_ns < first->due_ns)
			first = each;
	}
	if (!first || all_fresh || first->due_ns > monotonic_ns())
		return first ? first->due_ns : NEVER;
	search_advance(first, finder->common);
	return 0;
}

static void *run(void *context)
{
	struct finder *finder = context;

	pthread_mutex_lock(&finder->lock);
	for (bool stopping = false; !stopping;) {
		struct posting *postings = finder->postings;
		size_t count = finder->posting_count;
		bool awaited = finder->awaited;

		stopping = finder->stopping;
		finder->postings = NULL;
		finder->posting_count = finder->posting_capacity = 0;
		pthread_mutex_unlock(&finder->lock);
		for (size_t i = 0; i < count; i++)
			apply(finder, &postings[i]);
		free(postings);

		int64_t due_ns = stopping ? 0 : advance(finder, awaited);

		for (size_t i = 0; awaited && i < finder->common->wishes.count; i++)
			outcome_announce(finder->common, &finder->common->wishes.items[i]);
		pthread_mutex_lock(&finder->lock);
		if (awaited) {
			finder->awaited = false;
			pthread_cond_broadcast(&finder->changed);
		}
		if (due_ns && !finder->posting_count && !finder->awaited && !finder->stopping)
			pthread_cond_clockwait(
				&finder->changed, &finder->lock, CLOCK_MONOTONIC,
				&(struct timespec){ due_ns / NS_PER_S, due_ns % NS_PER_S });
	}
	pthread_mutex_unlock(&finder->lock);
	return NULL;
}

void finder_post(struct finder *finder, enum finder_event event, const struct process *process)
{
	pthread_mutex_lock(&finder->lock);
	*ARRAY_PUSH(finder->postings, finder->posting_count, finder->posting_capacity) =
		(struct posting){ event, process->key,
				  process->origin == ORIGIN_FORK ? process->parent_key : 0,
				  process->pid,
				  event == FINDER_ENDED ? process->end_ns : process->start_ns };
	pthread_cond_broadcast(&finder->changed);
	pthread_mutex_unlock(&finder->lock);
}

void finder_wait(struct finder *finder)
{
	pthread_mutex_lock(&finder->lock);
	finder->awaited = finder->running;
	pthread_cond_broadcast(&finder->changed);
	while (finder->awaited)
		pthread_cond_wait(&finder->changed, &finder->lock);
	pthread_mutex_unlock(&finder->lock);
}

bool finder_take_news(struct finder *finder, struct search_news *news)
{
	pthread_mutex_lock(&finder->lock);

	bool any = finder->news_taken < finder->news_count;

	if (any)
		*news = finder->news[finder->news_taken++];
	else
		finder->news_taken = finder->news_count = 0;
	pthread_mutex_unlock(&finder->lock);
	return any;
}

struct finder *finder_new(struct search_common *common)
{
	struct finder *finder = alloc_zeroed(1, sizeof(*finder));

	finder->common = common;
	common->tell = keep_news;
	common->context = finder;
	pthread_mutex_init(&finder->lock, NULL);
	pthread_cond_init(&finder->changed, NULL);

	int error = pthread_create(&finder->thread, NULL, run, finder);

	finder->running = !error;
	if (!error)
		return finder;
	free(finder);
	errno = error;
	return NULL;
}

void finder_stop(struct finder *finder)
{
	struct search *search, *next;
	int64_t end_ns = monotonic_ns();

	if (!finder->running)
		return;
	finder->running = false;
	finder->common->wishes.abandoned = true;
	pthread_mutex_lock(&finder->lock);
	finder->stopping = true;
	pthread_cond_broadcast(&finder->changed);
	pthread_mutex_unlock(&finder->lock);
	pthread_join(finder->thread, NULL);
	HASH_ITER(hh, finder->searches, search, next) {
		HASH_REMOVE(finder->searches, search);
		search_end(search, finder->common, end_ns);
	}
}

void finder_free(struct finder *finder)
{
	struct search_news news;

	if (!finder)
		return;
	finder_stop(finder);
	while (finder_take_news(finder, &news))
		free(news.text);
	free(finder->news);
	free(finder->postings);
	free(finder);
}
