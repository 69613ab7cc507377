/* Tells a new process's dynamic loader at work from the program that it starts. */
#include "target/loader.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

#include "model/alloc.h"
#include "target/procfs.h"

static bool has_interpreter(pid_t pid)
{
	size_t size = 0;
	Elf64_auxv_t *vector = (Elf64_auxv_t *)procfs_read(&size, "/proc/%d/auxv", pid);
	bool found = false;

	for (size_t i = 0; i < size / sizeof(*vector); i++)
		found |= vector[i].a_type == AT_BASE && vector[i].a_un.a_val;
	free(vector);
	return found;
}

bool loader_find(struct loader *loader, pid_t pid, uint64_t entry)
{
	if (!has_interpreter(pid))
		return false;

	char *maps = procfs_read(NULL, "/proc/%d/maps", pid), *rest = maps;
	bool found = false;

	for (char *line; !found && (line = strsep(&rest, "\n")) && *line;) {
		loader->start = strtoull(line, &line, 16);
		loader->end = strtoull(line + 1, &line, 16);
		loader->is_libc = strstr(line, "musl");
		found = loader_contains(loader, entry);
	}
	free(maps);
	return found;
}

bool loader_contains(const struct loader *loader, uint64_t address)
{
	return loader->start <= address && address < loader->end;
}

bool loader_makes_call(const struct loader *loader, uint64_t address, long number)
{
	static const long loading[] = {
#ifdef SYS_open
		SYS_open,   SYS_arch_prctl, SYS_readlink,
#endif
		SYS_openat, SYS_readlinkat, SYS_read,	  SYS_pread64,
		SYS_fstat,  SYS_fcntl,	    SYS_close,	  SYS_brk,
		SYS_mmap,   SYS_mprotect,   SYS_munmap,	  SYS_set_tid_address,
	};
	bool is_loading = !loader->is_libc;

	for (size_t i = 0; i < ARRAY_SIZE(loading); i++)
		is_loading |= number == loading[i];
	return is_loading && loader_contains(loader, address);
}
