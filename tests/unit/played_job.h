/*
 * Plays a job of eight ranks on two hosts, and feeds totals with what it would record. In each step
 * a rank works for 100 ms, meets its partner, and then all ranks. An exchange takes 1 ms.
 */
#pragma once

#include <string.h>
#include <sys/param.h>

#include "rows.h"

#define MS 1000000LL
#define RANKS 8
#define PER_HOST 4
#define MOST_STEPS 200
#define EPOCH_NS (1700000000000 * MS)

enum meeting {
	PAIR,
	WORLD,
	MEETINGS
};

struct play {
	int steps;	   /* 60 unless given */
	unsigned int late; /* a bit for each rank that is delayed */
	long long delay_ns;
	int every;
	bool rotates;	     /* the delay moves to the next rank in each step */
	long long noise_ns;  /* the most that is added to any rank's work */
	bool pairs_last;     /* the order is all ranks, work, and partners */
	bool pairs_send;     /* partners meet in sendrecv */
	const char *op;	     /* of all ranks: allreduce unless given */
	int calls;	     /* that the rows of all ranks' meeting say they hold; 1 unless given */
	const char *runtime; /* openmpi unless given */
	bool never_syncs, has_no_steps, has_one_host, omits_last_rank;
	long long clock_ns; /* how far the second host's is ahead */
	/* A delayed step has this much more of the counter than others' 10. */
	const char *counter;
	long long more;

	struct played_step {
		long long start, end, delay, entry[MEETINGS], exit[MEETINGS];
	} times[RANKS][MOST_STEPS];
	struct totals *totals;
	const char *host;
	long long now_ns;
};

static inline bool play_enqueues(const struct play *play)
{
	return !strcmp(play->runtime, "nccl");
}

static inline void play_meeting(struct play *play, int step, enum meeting meeting)
{
	int size = meeting == PAIR ? 2 : RANKS;

	for (int rank = 0; rank < RANKS; rank++)
		play->times[rank][step].entry[meeting] = play->times[rank][step].end;
	for (int rank = 0; rank < RANKS; rank++) {
		struct played_step *own = &play->times[rank][step];
		long long last = 0;

		for (int other = rank / size * size; other < rank / size * size + size; other++)
			last = MAX(last, play->times[other][step].entry[meeting]);
		own->end = last + MS;
		/* The root sends and goes on, and the others get the data 20 ms later. */
		if (meeting == WORLD && !strcmp(play->op, "broadcast"))
			own->end = MAX(own->entry[WORLD] + MS,
				       rank ? play->times[0][step].entry[WORLD] + 20 * MS : 0);
		if (play_enqueues(play))
			own->end = own->entry[meeting] + MS / 100;
		own->exit[meeting] = own->end;
	}
}

static inline void play_step(struct play *play, int step, unsigned int *seed)
{
	long long last = 0;

	for (int rank = 0; rank < RANKS; rank++) {
		struct played_step *own = &play->times[rank][step];

		own->end = own->start = step ? own[-1].end : 10 * MS;
	}
	if (play->pairs_last)
		play_meeting(play, step, WORLD);
	for (int rank = 0; rank < RANKS; rank++) {
		struct played_step *own = &play->times[rank][step];
		bool is_late = play->late >> (rank + play->rotates * step) % RANKS & 1;
		double chance = rand_r(seed) / (double)RAND_MAX;

		own->delay = is_late && step % play->every == 0 ? play->delay_ns : 0;
		own->end += 100 * MS + own->delay +
			    (long long)(chance * chance * (double)play->noise_ns);
	}
	play_meeting(play, step, PAIR);
	if (!play->pairs_last)
		play_meeting(play, step, WORLD);
	for (int rank = 0; rank < RANKS; rank++)
		last = MAX(last, play->times[rank][step].end);
	for (int rank = 0; play_enqueues(play) && rank < RANKS; rank++)
		play->times[rank][step].end = last + MS;
}

static inline void play_put(void *context, const struct row *row)
{
	struct play *play = context;
	struct row placed = *row;

	placed.host = play->host;
	placed.timestamp_ns = play->now_ns;
	totals_add(play->totals, &placed);
}

#define play_feed(play, ...) feed_sink((struct row_sink){ play_put, play }, __VA_ARGS__)

static inline void play_call(struct play *play, int rank, int step, enum meeting meeting)
{
	const struct played_step *own = &play->times[rank][step];
	long long time_ns = own->exit[meeting] - own->entry[meeting];
	int calls = meeting == WORLD ? play->calls : 1, bytes = meeting == WORLD ? 1 << 20 : 64;
	bool sends = meeting == PAIR && play->pairs_send;
	char numbers[100] = "";

	if (!sends)
		snprintf(numbers, sizeof(numbers), "'first_sequence':%d,'sequence':%d,",
			 step * calls, step * calls + calls - 1);
	if (!play->has_no_steps)
		snprintf(strchr(numbers, 0), 20, "'step':%d,", step);
	play_feed(play, KIND_COLLECTIVE,
		  "'key':%d,'group':%d,'op':'%s',%s'size_class_bytes':%d,'calls':%d,'returns':%d,"
		  "'bytes':%d,'start_ns':%lld,'host_total_ns':%lld,'host_max_ns':%lld",
		  rank, 2 * rank + meeting,
		  sends		     ? "sendrecv"
		  : meeting == WORLD ? play->op
				     : "allreduce",
		  numbers, bytes, calls, calls, bytes * calls, own->entry[meeting], time_ns,
		  time_ns);
}

static inline void play_step_row(struct play *play, int rank, int step)
{
	const struct played_step *own = &play->times[rank][step];
	char more[100] = "";

	if (play_enqueues(play) && !play->never_syncs)
		snprintf(more, sizeof(more), ",'device_wait_ns':%lld", own->end - own->exit[WORLD]);
	if (play->counter)
		snprintf(strchr(more, 0), 50, ",'%s':%lld", play->counter,
			 10 + (own->delay ? play->more : 0));
	play_feed(play, KIND_STEP,
		  "'key':%d,'step':%d,'steps':1,'boundary':'f','start_ns':%lld,'duration_ns':%lld,"
		  "'communication_ns':%lld%s",
		  rank, step, own->start, own->end - own->start,
		  own->exit[PAIR] - own->entry[PAIR] + own->exit[WORLD] - own->entry[WORLD], more);
}

static inline void play_rank(struct play *play, int rank, long long origin_ns)
{
	play->now_ns = origin_ns;
	play_feed(play, KIND_PROCESS, "'pid':%d,'key':%d,'rank':%d,'world_size':%d,'comm':'job'",
		  100 + rank, rank, rank, RANKS);
	play_feed(play, KIND_GROUP,
		  "'key':%d,'group':%d,'runtime':'%s','identity':'pair%d','size':2,'own_rank':%d",
		  rank, 2 * rank + PAIR, play->runtime, rank / 2, rank % 2);
	play_feed(play, KIND_GROUP,
		  "'key':%d,'group':%d,'runtime':'%s','identity':'world','size':%d,'own_rank':%d",
		  rank, 2 * rank + WORLD, play->runtime, RANKS, rank);
	for (int step = 0; step < play->steps; step++) {
		play->now_ns = origin_ns + play->times[rank][step].end;
		play_call(play, rank, step, PAIR);
		play_call(play, rank, step, WORLD);
		if (!play->has_no_steps)
			play_step_row(play, rank, step);
	}
}

static inline struct totals *played(struct play *play)
{
	unsigned int seed = 1;

	play->steps = play->steps ?: 60;
	play->every = play->every ?: 1;
	play->calls = play->calls ?: 1;
	play->op = play->op ?: "allreduce";
	play->runtime = play->runtime ?: "openmpi";
	play->totals = totals_new();
	for (int step = 0; step < play->steps; step++)
		play_step(play, step, &seed);
	for (int rank = 0; rank < RANKS - play->omits_last_rank; rank++) {
		long long origin_ns = EPOCH_NS + rank / PER_HOST * play->clock_ns;

		if (rank % PER_HOST == 0) {
			play->host = rank && !play->has_one_host ? "n2" : "n1";
			play->now_ns = origin_ns;
			play_feed(play, KIND_HEADER, "'recording':'r%d','interval_ns':%lld", rank,
				  500 * MS);
		}
		play_rank(play, rank, origin_ns);
	}
	totals_finish(play->totals);
	return play->totals;
}

#define PLAYED(...) played(&(struct play){ __VA_ARGS__ })
