/* The test's own process as a job: its modules, and the fixtures that it loads. */
#pragma once

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

#include "model/alloc.h"
#include "stack/module.h"

#define TEST(name) static void name(void **state __attribute__((unused)))
#define MAX_MODULES 128

typedef void callback(void);
typedef void fixture_run(callback *probe);

static struct module modules[MAX_MODULES];
static struct module_range ranges[MAX_MODULES];
static struct module_layout layout = { .ranges = ranges };

static struct module module_of(int fd, const char *path)
{
	static uint64_t numbers;

	assert_true(fd >= 0);
	return (struct module){ ++numbers, { fd, -1, path } };
}

static int open_mapped(const char *path, uint64_t start, uint64_t end)
{
	int fd;

	if (path[0] == '/')
		return open(path, O_RDONLY | O_CLOEXEC);
	fd = memfd_create(path, MFD_CLOEXEC);
	assert_int_equal(write(fd, (void *)start, end - start), end - start);
	return fd;
}

/* Every module gets a new number. */
static void list_modules(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[4096];

	for (; layout.count > 0; layout.count--) {
		close(modules[layout.count - 1].file.fd);
		free((char *)modules[layout.count - 1].file.path);
	}
	while (fgets(line, sizeof(line), maps)) {
		char *path = strchr(line, '/') ?: strstr(line, "[vdso]"), *rest;
		uint64_t start = strtoull(line, &rest, 16), end = strtoull(rest + 1, &rest, 16);

		if (!path || rest[3] != 'x')
			continue;
		*strchrnul(path, '\n') = '\0';
		assert_true(layout.count < MAX_MODULES);
		modules[layout.count] =
			module_of(open_mapped(path, start, end), alloc_string(path));
		ranges[layout.count] =
			(struct module_range){ start, end, strtoull(rest + 5, NULL, 16),
					       &modules[layout.count] };
		layout.count++;
	}
	fclose(maps);
	layout.number++;
}

static struct module_range *range_of(uint64_t address)
{
	for (size_t i = 0; i < layout.count; i++)
		if (address >= ranges[i].start && address < ranges[i].end)
			return &ranges[i];
	return NULL;
}

static fixture_run *load_fixture(const char *name)
{
	char *program = realpath("/proc/self/exe", NULL), *path;
	void *library;

	*strrchr(program, '/') = '\0';
	path = alloc_printf("%s/fixtures/%s.so", program, name);
	library = dlopen(path, RTLD_LAZY);
	if (!library)
		fail_msg("%s", dlerror());
	free(path);
	free(program);
	list_modules();
	return (fixture_run *)dlsym(library, "run");
}

/* A copy of the module with `count` bytes changed by chance, or with its second half missing. */
static struct module damage(const struct module *module, unsigned int seed, size_t count)
{
	off_t size = lseek(module->file.fd, 0, SEEK_END);
	int fd = memfd_create("damaged", MFD_CLOEXEC);
	char *bytes = alloc_zeroed(size, 1);

	assert_int_equal(pread(module->file.fd, bytes, size, 0), size);
	for (size_t i = 0; i < count; i++)
		bytes[EI_NIDENT + rand_r(&seed) % (size - EI_NIDENT)] = (char)rand_r(&seed);
	size /= count ? 1 : 2;
	assert_int_equal(write(fd, bytes, size), size);
	free(bytes);
	return module_of(fd, "/job/damaged.so");
}
