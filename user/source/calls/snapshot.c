/* Copies a thread's stack: from outside while it is off the CPU, and else by one timer sample. */
#include "source/calls/snapshot.h"

#include <linux/perf_event.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "bpf/calls_threads.h"
#include "model/alloc.h"
#include "probe/programs.h"

#define ATTEMPTS 8
#define SAMPLE_AFTER_NS 100000 /* of the thread's CPU time */
#define SAMPLE_WAIT_MS 20
#define SAMPLE_BYTES ((STACK_MAX_CHUNKS - 1) * STACK_CHUNK_BYTES)
#define RING_BYTES (128 << 10)

/* The registers that perf is asked for, and the DWARF number of each in the order of its bits. */
#define PC (-1)
#ifdef __x86_64__
#define SAMPLED_REGISTERS 0xff01ffULL
#define SP 7
static const int sampled[] = { 0, 3, 2, 1, 4, 5, 6, SP, PC, 8, 9, 10, 11, 12, 13, 14, 15 };
#else
#define SAMPLED_REGISTERS 0x1ffffffffULL
#define SP 31
static const int sampled[] = { 0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16,
			       17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, SP, PC };
#endif

struct sample {
	struct perf_event_header header;
	uint64_t abi;
	uint64_t registers[ARRAY_SIZE(sampled)];
	uint64_t size;
	char stack[SAMPLE_BYTES];
	uint64_t filled;
};

static bool read_state(struct bpf_program *reader, pid_t tid, uint32_t key,
		       struct thread_state *state)
{
	void *output;
	bool found = program_iterate(reader, tid, &output) == sizeof(*state);

	if (found)
		memcpy(state, output, sizeof(*state));
	free(output);
	return found && state->key == key;
}

/*
 * The copy is whole only if the thread has not run meanwhile. It ends with the stack's mapping: a
 * read of the next one would fault its pages in, on stepscope's NUMA node or away from a device.
 */
static bool copy_at_rest(struct snapshot *snapshot, struct bpf_program *reader, pid_t tid,
			 const struct thread_state *before)
{
	uint64_t base = before->sp & ~(STACK_CHUNK_BYTES - 1ULL);
	struct iovec local = { snapshot->chunks, sizeof(snapshot->chunks) };
	struct iovec remote[STACK_MAX_CHUNKS];
	struct thread_state after;
	size_t count = 0;

	for (uint64_t at = base; count < STACK_MAX_CHUNKS && at < before->stack_end;
	     at += STACK_CHUNK_BYTES)
		remote[count++] = (struct iovec){ (void *)(uintptr_t)at, STACK_CHUNK_BYTES };

	ssize_t size = process_vm_readv(tid, &local, 1, remote, count, 0);

	if (size < STACK_CHUNK_BYTES || !read_state(reader, tid, before->key, &after) ||
	    after.on_cpu || after.switches != before->switches)
		return false;
	snapshot->record = (struct stack_record){ .pc = before->pc,
						  .sp = before->sp,
						  .chunks = (uint16_t)(size / STACK_CHUNK_BYTES) };
	memcpy(snapshot->record.registers, before->registers, sizeof(before->registers));
	return true;
}

static bool take_sample(struct snapshot *snapshot, const struct sample *sample)
{
	struct stack_record *record = &snapshot->record;

	if (sample->header.type != PERF_RECORD_SAMPLE || sample->header.size != sizeof(*sample) ||
	    sample->abi != PERF_SAMPLE_REGS_ABI_64 || sample->filled > SAMPLE_BYTES)
		return false;
	*record = (struct stack_record){ 0 };
	for (size_t i = 0; i < ARRAY_SIZE(sampled); i++)
		*(sampled[i] == PC ? &record->pc : &record->registers[sampled[i]]) =
			sample->registers[i];
	record->sp = record->registers[SP];

	size_t below = record->sp % STACK_CHUNK_BYTES;

	memset(snapshot->chunks, 0, below);
	memcpy((char *)snapshot->chunks + below, sample->stack, sample->filled);
	record->chunks = (uint16_t)((below + sample->filled) / STACK_CHUNK_BYTES);
	return record->chunks;
}

/* The event turns itself off after one sample, so the thread pays for one interrupt. */
static bool copy_in_motion(struct snapshot *snapshot, pid_t tid)
{
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attributes),
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = SAMPLE_AFTER_NS,
		.sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
		.sample_regs_user = SAMPLED_REGISTERS,
		.sample_stack_user = SAMPLE_BYTES,
		.wakeup_events = 1,
		.disabled = 1,
	};
	size_t page = (size_t)getpagesize();
	int fd = (int)syscall(SYS_perf_event_open, &attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
	bool taken = false;

	if (fd < 0)
		return false;

	struct perf_event_mmap_page *ring =
		mmap(NULL, page + RING_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (ring != MAP_FAILED) {
		if (!ioctl(fd, PERF_EVENT_IOC_REFRESH, 1))
			poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, SAMPLE_WAIT_MS);
		taken = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE) &&
			take_sample(snapshot, (const void *)((char *)ring + page));
		munmap(ring, page + RING_BYTES);
	}
	close(fd);
	return taken;
}

bool snapshot_take(struct snapshot *snapshot, struct bpf_program *reader, pid_t tid, uint32_t key)
{
	struct thread_state state;

	for (int attempt = 0; attempt < ATTEMPTS && read_state(reader, tid, key, &state);
	     attempt++) {
		snapshot->stopped = state.stopped;
		if (!state.on_cpu && !state.locked && copy_at_rest(snapshot, reader, tid, &state))
			return true;
		if (copy_in_motion(snapshot, tid))
			return true;
	}
	return false;
}
