/*
 * Takes functions out of the library's dynamic symbol table, in this process's memory. The loader
 * passes over local symbols, so code that is loaded later binds as it would without the library.
 */
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "inject/heap/operators.h"

struct segment {
	uintptr_t address; /* any within it */
	int protection;
};

static int find_protection(struct dl_phdr_info *object, size_t size, void *argument)
{
	struct segment *segment = argument;

	(void)size;
	for (int i = 0; i < object->dlpi_phnum; i++) {
		const ElfW(Phdr) *header = &object->dlpi_phdr[i];

		if (header->p_type != PT_LOAD ||
		    segment->address - object->dlpi_addr - header->p_vaddr >= header->p_memsz)
			continue;
		segment->protection = PROT_READ | (header->p_flags & PF_W ? PROT_WRITE : 0) |
				      (header->p_flags & PF_X ? PROT_EXEC : 0);
		return 1;
	}
	return 0;
}

static void withdraw(const void *const *functions)
{
	Elf64_Sym *symbols[FORM_COUNT];
	uintptr_t start = UINTPTR_MAX, end = 0;

	for (int form = 0; form < FORM_COUNT; form++) {
		Dl_info info;

		if (!dladdr1(functions[form], &info, (void **)&symbols[form], RTLD_DL_SYMENT) ||
		    !symbols[form])
			return;
		start = MIN(start, (uintptr_t)symbols[form]);
		end = MAX(end, (uintptr_t)(symbols[form] + 1));
	}

	struct segment segment = { .address = start };

	start &= -(uintptr_t)getpagesize();
	if (!dl_iterate_phdr(find_protection, &segment) ||
	    mprotect((void *)start, end - start, segment.protection | PROT_WRITE) != 0)
		return;
	for (int form = 0; form < FORM_COUNT; form++)
		symbols[form]->st_info = ELF64_ST_INFO(STB_LOCAL, STT_FUNC);
	mprotect((void *)start, end - start, segment.protection);
}

void operators_withdraw(const void *const functions[FORM_COUNT])
{
	int saved = errno;

	withdraw(functions);
	errno = saved;
}
