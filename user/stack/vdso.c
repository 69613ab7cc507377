/* The vDSO, which has no file but is the same in every 64-bit process. */
#include "stack/vdso.h"

#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

int vdso_copy(uint64_t *size)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	const Elf64_Ehdr *image = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	int fd = image ? memfd_create("[vdso]", MFD_CLOEXEC) : -1;

	if (fd < 0)
		return -1;
	/* The section headers come last. */
	*size = image->e_shoff + (uint64_t)image->e_shnum * image->e_shentsize;
	if (write(fd, image, *size) == (ssize_t)*size)
		return fd;
	close(fd);
	return -1;
}

uint64_t vdso_address(pid_t tid)
{
	Elf64_auxv_t entries[64];
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/auxv", tid);

	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t size = fd < 0 ? 0 : read(fd, entries, sizeof(entries));

	if (fd >= 0)
		close(fd);
	for (ssize_t i = 0; i < size / (ssize_t)sizeof(*entries); i++)
		if (entries[i].a_type == AT_SYSINFO_EHDR)
			return entries[i].a_un.a_val;
	return 0;
}
