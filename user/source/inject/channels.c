/* Matches traced processes with their channels, whether handed over or found through /proc. */
#include "source/inject/channels.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "model/alloc.h"
#include "model/clock.h"
#include "source/inject/arrivals.h"
#include "source/inject/channel.h"
#include "source/inject/channel_file.h"

/* The pause before a look at a process doubles. Where none is expected, brief ones cost nothing. */
#define EAGER_PAUSE_NS (10 * NS_PER_MS)
#define USUAL_PAUSE_NS (500 * NS_PER_MS)
#define LONGEST_PAUSE_NS (4 * NS_PER_S)
/* A job cannot wake the tracer, so rings are polled: often, while records come. */
#define BUSY_POLL_NS (10 * NS_PER_MS)
#define QUIET_POLL_NS (50 * NS_PER_MS)
#define LAST_WAIT_NS NS_PER_S

/* A traced process that has not ended. */
struct member {
	uint32_t key;
	struct process *process;
	struct channel *channel;	/* or NULL */
	int64_t next_look_ns, pause_ns; /* 0 for no more looks */
	bool is_out_of_reach;		/* its children cannot hand over their channels */
	UT_hash_handle hh;
};

struct channels {
	struct audience audience;
	struct arrivals *arrivals; /* or NULL */
	struct member *members;
	size_t open_count;
	int64_t next_look_ns, next_poll_ns;
	uint32_t faults_said; /* a bit for each */
	bool is_expected, is_running;
};

static const char *const explanations[CHANNEL_FAULTS] = {
	[CHANNEL_NOT_MADE] = "could not share its memory; allow memfd_create, at least 11 MiB by "
			     "ulimit -f and 700 MiB by ulimit -v, and turn off any seccomp filter "
			     "of the program's own",
	[CHANNEL_FORBIDDEN] = "cannot be read; run stepscope as root, with CAP_SYS_ADMIN, and "
			      "check its limits on memory and open files",
	[CHANNEL_OTHER_VERSION] = "is of another version than stepscope; start the job with the "
				  "one that 'stepscope env' names",
	[CHANNEL_TAKEN] = "serves another tracer; stop that one, and this one takes over",
};

struct channels *channels_new(struct trace *trace)
{
	struct channels *channels = alloc_zeroed(1, sizeof(*channels));

	channels->audience.trace = trace;
	channels->audience.notes_said = json_object();
	channels->arrivals = arrivals_new();
	channels->next_look_ns = INT64_MAX;
	channels->is_expected = trace->settings->inject;
	for (size_t i = 0; i < trace->target->pid_count && !channels->is_expected; i++)
		channels->is_expected = process_has_library(trace->target->pids[i]);
	return channels;
}

void channels_listen(struct channels *channels, enum inject_topic topic,
		     struct channel_listener listener)
{
	if (!channels)
		return;
	channels->audience.listeners[topic] = listener;
	channels->audience.wanted |= 1U << topic;
}

bool channels_expected(const struct channels *channels)
{
	return channels && channels->is_expected;
}

int channels_fd(const struct channels *channels)
{
	return channels && channels->arrivals ? arrivals_fd(channels->arrivals) : -1;
}

static void open_socket(struct channels *channels)
{
	if (channels->arrivals)
		channels->audience.token = arrivals_listen(channels->arrivals);
}

char *channels_variable(const struct channels *channels)
{
	if (!channels || !channels->audience.token)
		return NULL;
	return alloc_printf(TRACER_VARIABLE "=%016" PRIx64 "%x", channels->audience.token,
			    channels->audience.wanted);
}

static struct member *member_of(const struct channels *channels, uint32_t key)
{
	struct member *member = NULL;

	if (channels)
		HASH_FIND(hh, channels->members, &key, sizeof(key), member);
	return member;
}

struct channel *channels_find(const struct channels *channels, const struct process *process)
{
	struct member *member = member_of(channels, process->key);

	return member ? member->channel : NULL;
}

static void explain(struct channels *channels, const struct member *member,
		    enum channel_fault fault)
{
	if (!explanations[fault] || channels->faults_said >> fault & 1)
		return;
	channels->faults_said |= 1U << fault;
	trace_note(channels->audience.trace, "inject", "the library in PID %d %s",
		   member->process->pid, explanations[fault]);
}

/* Whether what /proc has just said was of this image. */
static bool is_live(const struct process *process)
{
	return !process->ended && process->shared->state == PROCESS_LIVE;
}

static enum channel_fault open_member(struct channels *channels, struct member *member, int fd,
				      int64_t clock_offset_ns)
{
	struct channel_memory *memory;
	enum channel_fault fault = channel_file_map(fd, &memory);

	if (fault)
		return fault;
	open_socket(channels);
	member->channel =
		channel_open(&channels->audience, member->process, memory, clock_offset_ns);
	member->next_look_ns = 0;
	member->is_out_of_reach = !channel_can_be_handed_over(member->process->pid);
	channels->open_count++;
	return CHANNEL_FINE;
}

static void close_member(struct channels *channels, struct member *member)
{
	if (!member->channel)
		return;
	channel_close(member->channel);
	member->channel = NULL;
	channels->open_count--;
}

/* Images of one PID follow each other, so a channel is that of the one in whose time it was made.
 */
static bool take_for(struct channels *channels, struct member *member, int fd)
{
	const struct process *process = member->process;
	struct channel_header header;
	enum channel_fault fault = channel_file_examine(fd, process->ns_pid, &header);

	if (!fault) {
		int64_t offset_ns = channel_clock_offset_ns(process->pid, &header);
		bool has_ended = !is_live(process);

		if (has_ended)
			offset_ns = channel_clock_offset_ns(0, &header);

		int64_t created_ns = (int64_t)((uint64_t)header.created_ns + (uint64_t)offset_ns);

		if (created_ns < process->start_ns ||
		    (has_ended && (!process->ended || created_ns > process->end_ns)))
			return false;
		fault = member->channel ? CHANNEL_FINE
					: open_member(channels, member, fd, offset_ns);
	}
	explain(channels, member, fault);
	return fault != CHANNEL_NOT_READY && fault != CHANNEL_LOADING;
}

static bool take(void *context, pid_t pid, int fd)
{
	struct channels *channels = context;

	for (struct member *member = channels->members; member; member = member->hh.next)
		if (member->process->pid == pid && take_for(channels, member, fd))
			return true;
	return false;
}

static void take_arrivals(struct channels *channels)
{
	if (!channels->audience.token)
		return;
	arrivals_receive(channels->arrivals);
	arrivals_offer(channels->arrivals, take, channels);
}

/* Between a handover and its receipt, no lock says whose the channel is. */
static bool is_promised_elsewhere(const struct channels *channels,
				  const struct channel_header *header)
{
	return header->first_owner && header->first_owner != channels->audience.token &&
	       arrivals_are_taken_by(header->first_owner);
}

static enum channel_fault look_at(struct channels *channels, struct member *member)
{
	const struct process *process = member->process;
	struct channel_header header;
	int fd = -1;
	enum channel_fault fault = channel_file_find(process->pid, &fd);
	bool is_young = monotonic_ns() - process->start_ns < 2 * USUAL_PAUSE_NS &&
			process->origin != ORIGIN_ATTACH;

	if (!fault)
		fault = channel_file_examine(fd, process->ns_pid, &header);

	int64_t offset_ns = fault ? 0 : channel_clock_offset_ns(process->pid, &header);

	if (!is_live(process))
		fault = CHANNEL_NOT_READY;
	if (!fault && is_promised_elsewhere(channels, &header))
		fault = CHANNEL_TAKEN;
	if (!fault)
		fault = open_member(channels, member, fd, offset_ns);
	if (fd >= 0)
		close(fd);
	explain(channels, member, fault);
	member->pause_ns = MIN(2 * member->pause_ns,
			       fault == CHANNEL_TAKEN ? USUAL_PAUSE_NS : LONGEST_PAUSE_NS);
	if (!fault || fault == CHANNEL_OTHER_VERSION || (fault == CHANNEL_NO_LIBRARY && !is_young))
		member->next_look_ns = 0;
	else
		member->next_look_ns = monotonic_ns() + member->pause_ns;
	return fault;
}

bool channels_await(struct channels *channels, const struct process *process)
{
	struct member *member = member_of(channels, process->key);

	if (!member || !channels->is_running || !member->next_look_ns)
		return false;

	enum channel_fault fault = look_at(channels, member);

	return fault == CHANNEL_FINE || fault == CHANNEL_LOADING;
}

static void look(struct channels *channels, int64_t now)
{
	channels->next_look_ns = INT64_MAX;
	for (struct member *member = channels->members; member; member = member->hh.next) {
		if (member->next_look_ns && member->next_look_ns <= now)
			look_at(channels, member);
		if (member->next_look_ns)
			channels->next_look_ns = MIN(channels->next_look_ns, member->next_look_ns);
	}
}

void channels_begin(struct channels *channels)
{
	if (!channels || !channels->audience.wanted)
		return;
	channels->is_running = true;
	if (channels->audience.trace->settings->inject)
		open_socket(channels);
	look(channels, INT64_MAX);
}

void channels_process_began(struct channels *channels, struct process *process)
{
	if (!channels || !channels->audience.wanted)
		return;

	struct member *member = alloc_zeroed(1, sizeof(*member));
	const struct member *parent = member_of(channels, process->parent_key);

	member->is_out_of_reach = parent && parent->is_out_of_reach;
	member->key = process->key;
	member->process = process;
	member->pause_ns =
		channels->is_expected || channels->open_count ? EAGER_PAUSE_NS : USUAL_PAUSE_NS;
	member->next_look_ns = monotonic_ns() + member->pause_ns;
	channels->next_look_ns = MIN(channels->next_look_ns, member->next_look_ns);
	HASH_ADD(hh, channels->members, key, sizeof(member->key), member);
}

/* A child that could hand over a channel and did not has only gone on to exec, as after vfork. */
static bool has_ended_unread(const struct channels *channels, const struct member *member)
{
	if (!channels->is_running || !member->next_look_ns)
		return false;
	if (member->process->origin == ORIGIN_FORK)
		return member->is_out_of_reach;
	return member->process->origin == ORIGIN_EXEC && channels->is_expected;
}

void channels_process_ended(struct channels *channels, struct process *process)
{
	struct member *member = member_of(channels, process->key);

	if (!member)
		return;
	if (channels->is_running && !member->channel)
		take_arrivals(channels);
	if (has_ended_unread(channels, member))
		trace_put_blind(channels->audience.trace, process->key, LIBRARY_NAME ".so",
				process->start_ns, process->end_ns);
	close_member(channels, member);
	HASH_REMOVE(channels->members, member);
	free(member);
}

int64_t channels_serve(struct channels *channels)
{
	if (!channels || !channels->is_running)
		return INT64_MAX;

	int64_t now = monotonic_ns();

	take_arrivals(channels);
	if (now >= channels->next_look_ns)
		look(channels, now + EAGER_PAUSE_NS / 2);
	if (!channels->open_count || !(channels->audience.wanted >> TOPIC_DEVICE & 1))
		return channels->next_look_ns;
	if (now >= channels->next_poll_ns) {
		size_t count = 0;

		for (struct member *member = channels->members; member; member = member->hh.next)
			count += member->channel ? channel_drain(member->channel) : 0;
		channels->next_poll_ns = now + (count ? BUSY_POLL_NS : QUIET_POLL_NS);
	}
	return MIN(channels->next_poll_ns, channels->next_look_ns);
}

void channels_sweep(struct channels *channels)
{
	if (!channels || !channels->is_running)
		return;
	take_arrivals(channels);
	if (channels->arrivals)
		arrivals_age(channels->arrivals);
	for (struct member *member = channels->members; member; member = member->hh.next)
		if (member->channel && !channel_sweep(member->channel))
			close_member(channels, member);
}

static bool is_anything_owed(const struct channels *channels)
{
	for (const struct member *member = channels->members; member; member = member->hh.next) {
		if (!member->channel || !is_live(member->process))
			continue;
		for (int topic = 0; topic < TOPIC_COUNT; topic++) {
			const struct channel_listener *listener =
				&channels->audience.listeners[topic];

			if (listener->is_owed &&
			    listener->is_owed(listener->context, member->channel))
				return true;
		}
	}
	return false;
}

void channels_finish(struct channels *channels)
{
	if (!channels)
		return;
	for (int64_t until_ns = monotonic_ns() + LAST_WAIT_NS;
	     is_anything_owed(channels) && monotonic_ns() < until_ns;) {
		sleep_ns(BUSY_POLL_NS);
		channels_sweep(channels);
	}
	for (struct member *member = channels->members; member; member = member->hh.next)
		close_member(channels, member);
	channels->is_running = false;
}

static uint64_t put_loss(struct trace *trace, const char *source, const char *unit,
			 const char *cause, uint64_t count)
{
	struct row row;

	if (!count)
		return 0;
	row_init(&row, KIND_LOSS);
	row_set_text(&row, COL_SOURCE, source);
	row_set_text(&row, COL_CAUSE, cause);
	row_set_text(&row, COL_UNIT, unit);
	row_set_integer(&row, COL_COUNT_LOST, (int64_t)count);
	trace_put_interval(trace, &row);
	return count;
}

uint64_t channels_collect(struct channels *channels)
{
	if (!channels)
		return 0;

	struct trace *trace = channels->audience.trace;
	uint64_t total = 0;

	for (int topic = 0; topic < TOPIC_COUNT; topic++) {
		const struct channel_listener *listener = &channels->audience.listeners[topic];
		const char *source = listener->source, *unit = listener->unit;
		struct ring_losses *losses = &channels->audience.losses[topic];

		if (source && unit)
			total += put_loss(trace, source, unit, "channel_full", losses->ring_full) +
				 put_loss(trace, source, unit, "dropped_in_job", losses->reported) +
				 put_loss(trace, source, unit, "unfinished", losses->unfinished);
		*losses = (struct ring_losses){ 0 };
	}
	return total;
}

void channels_free(struct channels *channels)
{
	if (!channels)
		return;
	while (channels->members) {
		struct member *member = channels->members;

		HASH_REMOVE(channels->members, member);
		free(member);
	}
	arrivals_free(channels->arrivals);
	json_decref(channels->audience.notes_said);
	free(channels);
}
