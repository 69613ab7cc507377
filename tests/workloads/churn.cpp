/*
 * Allocates wherever an interposed malloc is most likely to go wrong, and prints what it observes,
 * which is the same in every run. It ends with status 7. It is built as a program, and as a library
 * for churn_host, which has no C++ runtime of its own.
 */
#include <dlfcn.h>
#include <malloc.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cfenv>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>
#include <string>
#include <thread>
#include <vector>

#include "workload.h"

static volatile size_t too_much = SIZE_MAX / 4;
static void *volatile sink;
static std::string early(100, 'e');

static void *filled(size_t bytes)
{
	size_t *block = (size_t *)malloc(bytes);

	REQUIRE(block);
	memset(block, (char)bytes, bytes);
	*block = bytes;
	return block;
}

static void check_and_free(void *block, size_t new_bytes)
{
	if (!block)
		return;

	size_t bytes = *(size_t *)block;
	char *moved = (char *)realloc(block, bytes + new_bytes);

	REQUIRE(moved && moved[bytes - 1] == (char)bytes);
	free(moved);
}

/* Blocks pass between threads, and from the parent to its children. */
static void swap_blocks(int count)
{
	static std::atomic<void *> shared[16];

	for (int i = 0; i < count; i++) {
		check_and_free(shared[i % 16].exchange(filled(9 + i * 37 % 3000)), i % 3 * 500);
		operator delete[](operator new[](1 + i % 100));
	}
}

static void untouched_state()
{
	const char *message = dlerror();

	feclearexcept(FE_ALL_EXCEPT);
	errno = EDOM;
	for (int i = 0; i < 20000; i++)
		free(sink = malloc(i % 200));
	printf("errno %d, floating-point flags %d, dlerror %s\n", errno,
	       fetestexcept(FE_ALL_EXCEPT), message ? message : "none");
}

static void sizes_and_alignments()
{
	void *block = malloc(100);

	printf("usable %zu\n", malloc_usable_size(block));
	errno = 0;
	REQUIRE(!reallocarray(sink = block, too_much + 1, 4) && errno == ENOMEM);
	free(sink);
	for (size_t alignment = 4; alignment <= 8192; alignment *= 2) {
		block = operator new[](5, std::align_val_t(alignment));
		REQUIRE((uintptr_t)block % alignment == 0);
		operator delete[](block, 5, std::align_val_t(alignment));
	}
}

static void failures()
{
	static int handled;
	int caught = 0;

	for (int form = 0; form < 3; form++) {
		std::set_new_handler([] {
			delete (int *)(sink = new int);
			if (++handled % 2 == 0)
				std::set_new_handler(nullptr);
		});
		try {
			sink = form == 0   ? operator new(too_much)
			       : form == 1 ? operator new[](too_much)
					   :
					   operator new(too_much, std::align_val_t(64));
		} catch (const std::bad_alloc &) {
			caught++;
		}
	}
	std::set_new_handler([] { throw std::bad_alloc(); });
	sink = operator new[](too_much, std::nothrow);
	std::set_new_handler(nullptr);
	printf("caught %d, handled %d, nothrow %p\n", caught, handled, sink);
}

static std::atomic<int> destroyed;
static pthread_key_t key;

/* Runs in each of the four rounds of destructors. */
static void destroy(void *block)
{
	size_t round = *(size_t *)block;

	free(block);
	destroyed++;
	if (round < 13)
		pthread_setspecific(key, filled(round + 1));
}

/* More than the library has slots. */
static void short_threads()
{
	REQUIRE(pthread_key_create(&key, destroy) == 0);
	for (int i = 0; i < 2100; i++)
		std::thread([i] {
			thread_local std::vector<char> own(100);

			if (i % 100 == 0)
				pthread_setspecific(key, filled(10));
		}).join();
	printf("destroyed %d\n", destroyed.load());
}

static void forks()
{
	std::atomic<bool> is_done{ false };
	std::thread others[2];

	for (std::thread &other : others)
		other = std::thread([&] {
			while (!is_done) {
				swap_blocks(200);
				usleep(200);
			}
		});
	for (int i = 0; i < 4; i++) {
		pid_t child = fork();
		int status;

		if (!child) {
			swap_blocks(300);
			if (i % 2)
				execlp("sh", "sh", "-c", "echo after exec; exit 3", nullptr);
			_exit(i);
		}
		REQUIRE(waitpid(child, &status, 0) == child);
		printf("child %#x\n", status);
	}
	is_done = true;
	for (std::thread &other : others)
		other.join();
}

/* It runs no handlers, so the allocator's locks must be free: there is one thread. */
static void bare_fork()
{
	pid_t child = _Fork();

	if (!child) {
		swap_blocks(300);
		_exit(0);
	}
	reap_child(child);
}

static void libraries()
{
	for (int i = 0; i < 3; i++) {
		void *library = dlopen("libz.so.1", RTLD_NOW);

		REQUIRE(library && dlclose(library) == 0);
		REQUIRE(!dlopen("libabsent.so", RTLD_NOW));
	}
	puts(dlerror());
}

/* The signal is raised outside the allocator, where a handler may allocate. */
static void signals()
{
	signal(SIGUSR1, [](int) { swap_blocks(10); });
	for (int i = 0; i < 20; i++)
		raise(SIGUSR1);
}

extern "C" int churn()
{
	setvbuf(stdout, nullptr, _IOLBF, 0);
	untouched_state();
	sizes_and_alignments();
	failures();
	bare_fork();
	signals();
	libraries();
	forks();
	short_threads();
	atexit([] { puts((early.substr(90) + std::string(30, '.')).c_str()); });
	return 7;
}

int main()
{
	return churn();
}
