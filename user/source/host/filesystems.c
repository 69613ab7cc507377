/* The space and inodes of each file system, and which of them do not answer. */
#include <errno.h>
#include <stdlib.h>

#include "model/alloc.h"
#include "model/clock.h"
#include "source/host/devices.h"
#include "source/host/space.h"
#include "source/node/worker.h"

/* A later answer is written in a later interval. */
#define PATIENCE_NS (20 * NS_PER_MS)
#define HUNG_NS (2 * NS_PER_S)

struct filesystem {
	struct worker *worker;
	struct space *space; /* the worker's */
	bool asked, said_hung;
	int64_t written_ns;
};

static void drop_filesystem(void *extra)
{
	worker_free(((struct filesystem *)extra)->worker);
	free(extra);
}

static struct filesystem *filesystem_of(struct devices *devices, const struct mount *mount,
					const struct round *round)
{
	char *key = alloc_printf("%s %llu %s", mount->superblock, (unsigned long long)mount->number,
				 mount->path);
	struct device *device = devices_get(devices, key);

	free(key);
	if (!device->extra) {
		struct filesystem *filesystem = alloc_zeroed(1, sizeof(*filesystem));

		filesystem->space = space_new(mount, round->root);
		filesystem->worker = worker_new(space_read, space_free, filesystem->space);
		filesystem->written_ns = devices->span.since_ns;
		device->extra = filesystem;
	}
	return device->extra;
}

static void set_product(struct row *row, enum column_id column, uint64_t count, uint64_t size)
{
	int64_t product;

	if (!__builtin_mul_overflow(count, size, &product))
		row_set_integer(row, column, product);
}

/* Whether there is something to say. */
static bool describe(const struct space *space, struct row *row)
{
	const struct statfs *answer = &space->answer;
	uint64_t block = (uint64_t)(answer->f_frsize ? answer->f_frsize : answer->f_bsize);

	if (space->error == ESTALE || space->error == EIO || space->error == ENOTCONN ||
	    space->error == ETIMEDOUT || space->error == EHOSTDOWN || space->error == ESHUTDOWN) {
		row_set_text(row, COL_STATE, "failed");
		return true;
	}
	if (space->error || !answer->f_blocks)
		return false;
	set_product(row, COL_SIZE_BYTES, answer->f_blocks, block);
	set_product(row, COL_FREE_BYTES, answer->f_bfree, block);
	set_product(row, COL_AVAILABLE_BYTES, answer->f_bavail, block);
	/* Some have no fixed number of inodes, and say 0. */
	if (answer->f_files && answer->f_ffree <= answer->f_files) {
		set_product(row, COL_INODES, answer->f_files, 1);
		set_product(row, COL_FREE_INODES, answer->f_ffree, 1);
	}
	return true;
}

static void put_answer(struct filesystem *filesystem, const struct mount *mount,
		       const struct round *round)
{
	bool overdue = monotonic_ns() - worker_started_ns(filesystem->worker) >= HUNG_NS;
	struct span span = { filesystem->written_ns, 0 };
	struct row row;

	row_init(&row, KIND_FILESYSTEM);
	if (worker_wait(filesystem->worker, round->is_last ? HUNG_NS : PATIENCE_NS)) {
		filesystem->asked = filesystem->said_hung = false;
		if (!describe(filesystem->space, &row))
			return;
	} else if (round->is_last || (overdue && (round->is_full || !filesystem->said_hung))) {
		filesystem->said_hung = true;
		row_set_text(&row, COL_STATE, "hung");
	} else {
		return;
	}
	row_set_text(&row, COL_MOUNT, mount->path);
	row_set_text(&row, COL_DEVICE, *mount->source ? mount->source : NULL);
	row_set_text(&row, COL_FS_TYPE, mount->type);
	filesystem->written_ns = span.until_ns = round->clock();
	round_put(round, &row, span);
}

static void read_filesystems(void *state, const struct round *round)
{
	const struct mounts *mounts = round->mounts;
	struct filesystem *list[MAX_MOUNTS];
	struct devices *devices = state;
	size_t count = mounts->count;

	devices->span.until_ns = round->clock();
	if (round->is_baseline)
		devices->span.since_ns = devices->span.until_ns;
	for (size_t i = 0; i < count; i++) {
		list[i] = filesystem_of(devices, &mounts->items[i], round);
		if (round->is_full)
			list[i]->asked |= worker_start(list[i]->worker);
	}
	for (size_t i = 0; i < count; i++)
		if (list[i]->asked)
			put_answer(list[i], &mounts->items[i], round);
	devices_sweep(devices, drop_filesystem);
	devices->span.since_ns = devices->span.until_ns;
}

static void clear_filesystems(void *state)
{
	devices_sweep(state, drop_filesystem);
}

const struct host_part host_filesystems = { sizeof(struct devices), read_filesystems,
					    clear_filesystems };
