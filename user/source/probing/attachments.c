/* The probes that are in place, by process and file. */
#include "source/probing/attachments.h"

#include <errno.h>
#include <stdlib.h>

#include "model/alloc.h"
#include "model/clock.h"
#include "model/table.h"
#include "source/probing/guards.h"

/* Probes for everyone keep their file's mount busy, so they outlast its last user by only this. */
#define MAX_UNUSED_NS (60 * NS_PER_S)

struct attachment {
	uint64_t inode;
	pid_t thread;
	struct plan plan;
	struct uprobes *uprobes;     /* NULL where attaching failed, or everyone's probes serve */
	struct shutter_part **parts; /* the probes that may be thinned */
	size_t part_count, part_capacity;
	int64_t used_ns;
};

struct holder {
	uint32_t key;
	pid_t pid;
	struct attachment *items;
	size_t count, capacity;
	UT_hash_handle hh;
};

struct attachments {
	struct uprobe_programs programs;
	struct shutters *shutters;
	struct detacher *detacher;
	struct holder *holders;
	struct guards *guards;
};

static struct holder *find(const struct attachments *attachments, uint32_t key)
{
	struct holder *holder;

	HASH_FIND(hh, attachments->holders, &key, sizeof(key), holder);
	return holder;
}

static bool holds(const struct holder *holder, uint64_t inode, const struct site *site)
{
	for (size_t i = 0; holder && i < holder->count; i++) {
		const struct plan *plan = &holder->items[i].plan;

		for (size_t s = 0; holder->items[i].inode == inode && s < plan->count; s++)
			if (plan->sites[s].offset == site->offset &&
			    plan->sites[s].cookie.word == site->cookie.word)
				return true;
	}
	return false;
}

static size_t count_on(const struct holder *holder, uint64_t inode)
{
	size_t count = 0;

	for (size_t i = 0; holder && i < holder->count; i++)
		count += holder->items[i].inode == inode;
	return count;
}

static bool attach_bundle(struct attachments *attachments, struct owner owner, int file_fd,
			  struct attachment *added, const uint32_t *bundles, uint32_t bundle)
{
	const struct plan *plan = &added->plan;
	uint64_t *words = alloc_zeroed(2 * plan->count, sizeof(*words));
	struct uprobe_request request = {
		file_fd, owner.pid, owner.thread, words, words + plan->count, 0,
	};
	bool attached = true;

	for (size_t i = 0; i < plan->count; i++) {
		union cookie cookie = plan->sites[i].cookie;

		if (bundles[i] != bundle)
			continue;
		cookie.key = owner.key;
		words[request.count] = plan->sites[i].offset;
		words[plan->count + request.count++] = cookie.word;
	}
	if (bundle != BUNDLE_EXACT) {
		struct shutter_part *part =
			shutters_add(attachments->shutters, owner.key, bundle, &request);

		attached = part;
		added->parts = alloc_grow(added->parts, added->part_count, &added->part_capacity,
					  sizeof(struct shutter_part *));
		if (part)
			added->parts[added->part_count++] = part;
	} else if (request.count) {
		added->uprobes = uprobes_attach(attachments->programs, &request);
		attached = added->uprobes;
	}
	free(words);
	return attached;
}

/* The exact ones come last, so that a step's probe runs before another on its instruction. */
static int attach(struct attachments *attachments, struct owner owner, int file_fd,
		  struct attachment *added)
{
	const struct plan *plan = &added->plan;
	uint32_t *bundles = alloc_zeroed(plan->count, sizeof(*bundles));
	int error = 0;

	for (size_t i = 0; attachments->shutters && i < plan->count; i++)
		bundles[i] = shutters_classify(attachments->shutters, file_fd, &plan->sites[i]);
	for (size_t i = 0; i < plan->count; i++) {
		size_t first = 0;

		while (bundles[first] != bundles[i])
			first++;
		if (first == i && bundles[i] != BUNDLE_EXACT &&
		    !attach_bundle(attachments, owner, file_fd, added, bundles, bundles[i]))
			error = -errno;
	}
	if (!attach_bundle(attachments, owner, file_fd, added, bundles, BUNDLE_EXACT))
		error = -errno;
	free(bundles);
	return error;
}

static void hand_over(struct attachment *attachment, struct detacher *detacher)
{
	detacher_add(detacher, attachment->uprobes);
	attachment->uprobes = NULL;
	while (attachment->part_count)
		detacher_add(detacher,
			     shutters_remove(attachment->parts[--attachment->part_count]));
}

ssize_t attachments_add(struct attachments *attachments, struct owner owner,
			const struct code_file *file, const struct site *sites, size_t count)
{
	struct holder *holder = find(attachments, owner.key), *everyone = find(attachments, 0);
	struct attachment added = { .inode = file->identity.inode, .thread = owner.thread };

	for (const struct site *site = sites; site < sites + count; site++)
		if ((owner.key || !site->per_process) && (owner.with_dear || !site->dear) &&
		    !holds(holder, added.inode, site) && !holds(everyone, added.inode, site))
			*ARRAY_PUSH(added.plan.sites, added.plan.count, added.plan.capacity) =
				*site;
	/* An entry without sites says that the process uses everyone's. */
	if (!added.plan.count &&
	    (count_on(holder, added.inode) || !count_on(everyone, added.inode)))
		return 0;

	int error = guards_hold(attachments->guards, file);

	if (error) {
		free(added.plan.sites);
		return error;
	}
	if (!holder) {
		holder = alloc_zeroed(1, sizeof(*holder));
		holder->key = owner.key;
		holder->pid = owner.pid;
		HASH_ADD(hh, attachments->holders, key, sizeof(holder->key), holder);
	}
	added.used_ns = monotonic_ns();
	error = added.plan.count ? attach(attachments, owner, file->fd, &added) : 0;
	*ARRAY_PUSH(holder->items, holder->count, holder->capacity) = added;
	return error ? error : (ssize_t)added.plan.count;
}

/* At once, since its sites may be attached again next, and must not count twice meanwhile. */
static void detach_now(struct attachments *attachments, struct holder *holder, size_t index)
{
	struct attachment gone = holder->items[index];

	holder->count--;
	memmove(holder->items + index, holder->items + holder->count, sizeof(gone));
	if (gone.part_count) {
		struct detacher *all_at_once = detacher_new();

		hand_over(&gone, all_at_once);
		detacher_free(all_at_once);
	}
	uprobes_detach(gone.uprobes);
	free(gone.parts);
	guards_release(attachments->guards, gone.inode);
	free(gone.plan.sites);
}

static void detach_later(struct attachments *attachments, struct holder *holder, size_t index)
{
	hand_over(&holder->items[index], attachments->detacher);
	detach_now(attachments, holder, index);
}

static bool is_mapped(const struct code_files *files, uint64_t inode)
{
	for (size_t i = 0; i < files->count; i++)
		if (files->items[i].identity.inode == inode)
			return true;
	return false;
}

static void prune_unused(struct attachments *attachments)
{
	struct holder *everyone = find(attachments, 0);
	int64_t now = monotonic_ns();

	for (size_t i = everyone ? everyone->count : 0; i--;) {
		struct attachment *each = &everyone->items[i];

		if (guards_holds(attachments->guards, each->inode) >
		    count_on(everyone, each->inode))
			each->used_ns = now;
		else if (now - each->used_ns > MAX_UNUSED_NS ||
			 guards_file_is_deleted(attachments->guards, each->inode))
			detach_now(attachments, everyone, i);
	}
}

void attachments_prune(struct attachments *attachments, uint32_t key,
		       const struct code_files *files)
{
	struct holder *holder = find(attachments, key);

	for (size_t i = holder ? holder->count : 0; i--;) {
		const struct attachment *each = &holder->items[i];

		if (each->thread != files->thread)
			detach_now(attachments, holder, i);
		else if (!files->error && !is_mapped(files, each->inode) &&
			 guards_file_is_deleted(attachments->guards, each->inode))
			detach_later(attachments, holder, i);
	}
}

void attachments_set_busy(struct attachments *attachments, bool busy)
{
	detacher_pause(attachments->detacher, busy);
	if (!busy)
		prune_unused(attachments);
}

void attachments_drop_rewritten(struct attachments *attachments,
				void (*bared)(void *context, uint32_t key, pid_t pid,
					      int64_t since_ns),
				void *context)
{
	for (uint64_t inode; (inode = guards_next_threatened(attachments->guards));) {
		int64_t since_ns = monotonic_ns();

		for (struct holder *holder = attachments->holders; holder;
		     holder = holder->hh.next) {
			if (holder->key && count_on(holder, inode))
				bared(context, holder->key, holder->pid, since_ns);
			for (size_t i = holder->count; i--;)
				if (holder->items[i].inode == inode)
					detach_now(attachments, holder, i);
		}
	}
}

int attachments_watch_fd(const struct attachments *attachments)
{
	return guards_fd(attachments->guards);
}

bool attachments_exist(const struct attachments *attachments, uint32_t key)
{
	return find(attachments, key);
}

static void drop_holder(struct attachments *attachments, struct holder *holder)
{
	while (holder->count)
		detach_later(attachments, holder, holder->count - 1);
	HASH_REMOVE(attachments->holders, holder);
	free(holder->items);
	free(holder);
}

void attachments_drop(struct attachments *attachments, uint32_t key)
{
	struct holder *holder = find(attachments, key);

	if (holder)
		drop_holder(attachments, holder);
}

struct attachments *attachments_new(struct uprobe_programs programs, struct shutters *shutters)
{
	struct attachments *attachments = alloc_zeroed(1, sizeof(*attachments));

	attachments->programs = programs;
	attachments->shutters = shutters;
	attachments->detacher = detacher_new();
	attachments->guards = guards_new();
	return attachments;
}

void attachments_free(struct attachments *attachments)
{
	if (!attachments)
		return;
	while (attachments->holders)
		drop_holder(attachments, attachments->holders);
	detacher_free(attachments->detacher);
	guards_free(attachments->guards);
	free(attachments);
}
