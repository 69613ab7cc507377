/*
 * Linked into the sanitized build: appends whatever a sanitizer prints to the file SANITIZER_LOG,
 * where tools/test finds it even if a test ignores the process's status and stderr.
 *
 * The option log_path would miss the children that are confined: they get no environment, and may
 * neither open nor write a file. So each process maps the log at its start, and writes to memory.
 * The file holds the length of the text in its first 8 bytes, then the text, then zeros.
 */
#include <fcntl.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#ifndef SANITIZER_LOG
#define SANITIZER_LOG "build/sanitized/reports"
#endif

/* The sanitizers' runtimes call these. */
const char *__asan_default_options(void);
const char *__asan_default_suppressions(void);
const char *__ubsan_default_options(void);
int __lsan_is_turned_off(void);
void __sanitizer_on_print(const char *text);

static struct {
	_Atomic uint64_t length;
	char text[];
} * shared;
static size_t capacity;

__attribute__((constructor(101))) static void map_log(void)
{
	int fd = open(SANITIZER_LOG, O_RDWR | O_CLOEXEC);
	struct stat file;

	if (fd < 0)
		return;
	if (fstat(fd, &file) == 0 && (size_t)file.st_size > sizeof(*shared)) {
		void *map = mmap(NULL, file.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

		if (map != MAP_FAILED) {
			shared = map;
			capacity = file.st_size - sizeof(*shared);
		}
	}
	close(fd);
}

void __sanitizer_on_print(const char *text)
{
	for (; shared && *text; text++) {
		uint64_t at = atomic_fetch_add(&shared->length, 1);

		if (at < capacity)
			shared->text[at] = *text;
	}
}

/*
 * Tests preload stand-ins. The product expects NULL from an allocation that is too large, and
 * SIGBUS to end a child whose file has shrunk.
 */
const char *__asan_default_options(void)
{
	return "verify_asan_link_order=0:allocator_may_return_null=1:handle_sigbus=0:"
	       "detect_stack_use_after_return=1";
}

/* ibsim's stand-in for read() copies past the end of a buffer of its own. */
const char *__asan_default_suppressions(void)
{
	return "interceptor_via_lib:libumad2sim.so";
}

const char *__ubsan_default_options(void)
{
	return "print_stacktrace=1";
}

/* The search for leaks stops the process with ptrace, which it cannot do under strace. */
int __lsan_is_turned_off(void)
{
	char status[4096] = "";
	int fd = open("/proc/self/status", O_RDONLY | O_CLOEXEC);
	ssize_t size = read(fd, status, sizeof(status) - 1);

	close(fd);
	return size > 0 && !strstr(status, "\nTracerPid:\t0\n");
}
