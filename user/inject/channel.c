/*
 * Makes each process's channel, and keeps its lease. System calls are raw: this runs inside malloc,
 * and allocators and MPI libraries put their own mmap in libc's place.
 */
#include "inject/channel.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#ifndef MFD_NOEXEC_SEAL
#define MFD_NOEXEC_SEAL 8U
#endif

#define CHANNEL_BYTES sizeof(struct channel_memory)
/* Under a limit on address space, the channel takes at most this part of it. */
#define ADDRESS_SPACE_PARTS 64
#define CLOCKS_APART_NS 10000
#define CLOCK_TRIES 4

struct tracer {
	uint64_t token;
	uint32_t wanted;
	bool is_parents; /* it holds the lease of the parent's channel */
};

union inject_page inject_page __attribute__((aligned(sizeof(union inject_page))));

static const uint32_t nothing_wanted;

/* A child inherits these. The mapping is its parent's until it has started. */
static struct channel_memory *memory;
static struct tracer named_tracer;
static uint32_t last_generation;
static bool has_read_environment, has_signed_failure;
static long first_seccomp_mode;

static int64_t time_ns(clockid_t clock)
{
	struct timespec now = { 0 };
	int saved = errno;

	clock_gettime(clock, &now);
	errno = saved;
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

int64_t inject_now_ns(void)
{
	return time_ns(CLOCK_MONOTONIC);
}

int32_t inject_tid(void)
{
	return (int32_t)syscall(SYS_gettid);
}

static uint64_t read_hex(const char **text, int most_digits)
{
	uint64_t value = 0;

	for (; most_digits; most_digits--, ++*text) {
		if (**text >= '0' && **text <= '9')
			value = value << 4 | (uint64_t)(**text - '0');
		else if (**text >= 'a' && **text <= 'f')
			value = value << 4 | (uint64_t)(**text - 'a' + 10);
		else
			break;
	}
	return value;
}

/* The loader can call malloc before libc has an environment. */
static void read_environment(void)
{
	if (has_read_environment || !environ)
		return;

	const char *text = secure_getenv(TRACER_VARIABLE);

	has_read_environment = true;
	if (!text)
		return;
	named_tracer.token = read_hex(&text, TOKEN_DIGITS);
	named_tracer.wanted = (uint32_t)read_hex(&text, 8);
}

static struct tracer choose_tracer(void)
{
	uint32_t wanted = memory ? __atomic_load_n(&memory->header.wanted, __ATOMIC_ACQUIRE) : 0;

	if (!wanted)
		return named_tracer;
	return (struct tracer){ __atomic_load_n(&memory->header.owner, __ATOMIC_RELAXED), wanted,
				inject_now_ns() < __atomic_load_n(&memory->header.lease_until_ns,
								  __ATOMIC_RELAXED) };
}

static bool limit_allows(int resource, uint64_t amount)
{
	struct rlimit limit;

	return getrlimit(resource, &limit) == 0 && limit.rlim_cur >= amount;
}

static long seccomp_mode(void)
{
	return syscall(SYS_prctl, PR_GET_SECCOMP, 0L, 0L, 0L, 0L);
}

/*
 * A filter that the program has installed knows nothing of our calls, and may kill for them. One
 * that was there from the start, as a container's is, has let them pass.
 */
static bool has_confined_itself(void)
{
	return last_generation && seccomp_mode() != first_seccomp_mode;
}

static int make_file(void)
{
	const unsigned int flags = MFD_CLOEXEC | MFD_ALLOW_SEALING;

	/* To grow a file past the limit raises SIGXFSZ. */
	if (has_confined_itself() || !limit_allows(RLIMIT_FSIZE, CHANNEL_BYTES) ||
	    !limit_allows(RLIMIT_AS, ADDRESS_SPACE_PARTS * CHANNEL_BYTES))
		return -1;

	int fd = (int)syscall(SYS_memfd_create, CHANNEL_NAME, flags | MFD_NOEXEC_SEAL);

	if (fd < 0 && errno == EINVAL)
		fd = (int)syscall(SYS_memfd_create, CHANNEL_NAME, flags);
	if (fd < 0)
		return -1;
	if (syscall(SYS_ftruncate, fd, CHANNEL_BYTES) == 0 &&
	    syscall(SYS_fcntl, fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0)
		return fd;
	syscall(SYS_close, fd);
	return -1;
}

/* Over the parent's, if there is one. */
static bool map(int fd, int flags)
{
	long address = syscall(SYS_mmap, memory, CHANNEL_BYTES, PROT_READ | PROT_WRITE,
			       flags | (memory ? MAP_FIXED : 0), fd, 0L);

	if (address == -1)
		return false;
	memory = (struct channel_memory *)address;
	syscall(SYS_madvise, memory, CHANNEL_BYTES, MADV_DONTDUMP);
	syscall(SYS_madvise, memory, CHANNEL_BYTES, MADV_NOHUGEPAGE);
	return true;
}

/* The wall clock is the same in every time namespace, so the pair gives this one's offset. */
static void sign(struct channel_header *header)
{
	for (int i = 0; i < CLOCK_TRIES; i++) {
		int64_t before_ns = inject_now_ns();

		header->created_realtime_ns = time_ns(CLOCK_REALTIME);
		header->created_ns = inject_now_ns();
		if (header->created_ns - before_ns < CLOCKS_APART_NS)
			break;
	}
	header->pid = (int32_t)syscall(SYS_getpid);
	header->version = CHANNEL_VERSION;
}

/* Before the tracer can see the channel, so that its own writes come last. */
static void record_for(struct channel_header *header, struct tracer tracer)
{
	header->first_owner = header->owner = tracer.token;
	header->lease_until_ns = header->created_ns + LEASE_NS;
	header->wanted = tracer.wanted;
}

/* Unless a tracer has found the channel meanwhile. One that does so now sets all again. */
static void give_up(struct channel_header *header, uint64_t token)
{
	if (__atomic_compare_exchange_n(&header->owner, &token, 0, false, __ATOMIC_RELAXED,
					__ATOMIC_RELAXED))
		__atomic_store_n(&header->wanted, 0, __ATOMIC_RELAXED);
}

static bool make_channel(void)
{
	struct tracer tracer = choose_tracer();
	int fd = make_file();
	bool is_made = fd >= 0 && map(fd, MAP_SHARED);

	if (is_made) {
		struct channel_header *header = &memory->header;

		sign(header);
		record_for(header, tracer);
		__atomic_store_n(&header->magic, CHANNEL_MAGIC, __ATOMIC_RELEASE);
		/* A tracer that is out of reach but alive finds the channel through /proc. */
		if (tracer.token && !tracer_hand_over(tracer.token, fd) && !tracer.is_parents)
			give_up(header, tracer.token);
	} else if (memory) {
		/* Pointers into the heap's area stay valid, and must not reach the parent's. */
		map(-1, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE);
	}
	if (fd >= 0)
		syscall(SYS_close, fd);
	return is_made;
}

/* Another thread, or a signal handler, that comes meanwhile finds nothing wanted. */
uint32_t inject_start(void)
{
	if (__atomic_exchange_n(&inject_page.is_starting, true, __ATOMIC_ACQUIRE))
		return 0;

	int saved = errno;

	read_environment();
	if (!last_generation)
		first_seccomp_mode = seccomp_mode();

	bool is_made = (last_generation || syscall(SYS_madvise, &inject_page, sizeof(inject_page),
						   MADV_WIPEONFORK) == 0) &&
		       make_channel();
	const uint32_t *wanted = is_made ? &memory->header.wanted : &nothing_wanted;

	if (!is_made && !has_signed_failure)
		has_signed_failure = syscall(SYS_mmap, NULL, 1L, PROT_WRITE,
					     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0L) != -1;
	__atomic_store_n(&inject_page.generation, ++last_generation, __ATOMIC_RELAXED);
	__atomic_store_n(&inject_page.wanted, wanted, __ATOMIC_RELEASE);
	errno = saved;
	return __atomic_load_n(wanted, __ATOMIC_ACQUIRE);
}

struct channel_memory *channel_get(void)
{
	if (!__atomic_load_n(&inject_page.wanted, __ATOMIC_ACQUIRE))
		inject_start();

	const uint32_t *wanted = __atomic_load_n(&inject_page.wanted, __ATOMIC_ACQUIRE);

	return wanted && wanted != &nothing_wanted ? memory : NULL;
}

void *inject_heap_area(void)
{
	struct channel_memory *channel = channel_get();

	return channel ? channel->heap_area : NULL;
}

bool inject_still_wants(enum inject_topic topic)
{
	if (!inject_wants(topic))
		return false;

	struct channel_header *header = &memory->header;
	int64_t until_ns = __atomic_load_n(&header->lease_until_ns, __ATOMIC_RELAXED);
	int64_t now = inject_now_ns();

	/* Of the threads that find it run out, one asks. */
	if (now < until_ns ||
	    !__atomic_compare_exchange_n(&header->lease_until_ns, &until_ns, now + LEASE_NS, false,
					 __ATOMIC_RELAXED, __ATOMIC_RELAXED))
		return true;

	int saved = errno;
	bool is_alive = !has_confined_itself() &&
			tracer_is_alive(__atomic_load_n(&header->owner, __ATOMIC_RELAXED));

	errno = saved;
	if (!is_alive) {
		__atomic_store_n(&header->wanted, 0, __ATOMIC_RELAXED);
		__atomic_store_n(&header->lapsed_ns, now, __ATOMIC_RELEASE);
	}
	return is_alive;
}

static void start_in_child(void)
{
	channel_get();
}

/* Before the library's other constructors. */
__attribute__((constructor(101))) static void start_at_load(void)
{
	int saved = errno;

	/* One that began without an environment is made anew, as in a child. */
	if (inject_generation() && !has_read_environment) {
		read_environment();
		if (named_tracer.token) {
			inject_page.wanted = NULL;
			inject_page.is_starting = false;
		}
	}
	channel_get();
	pthread_atfork(NULL, NULL, start_in_child);
	errno = saved;
}
