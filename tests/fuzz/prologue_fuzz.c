/* A function's machine code, in which the places of the entry's and the exits' probes are chosen.
 */
#include "functions.h"

#define ADDRESS 0x400000

struct headers {
	Elf64_Ehdr file;
	Elf64_Phdr segment;
};

static int make_program(const uint8_t *code, size_t size)
{
	struct headers headers = {
		.file = { .e_ident = { ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB,
				       EV_CURRENT },
			  .e_type = ET_EXEC,
#ifdef __x86_64__
			  .e_machine = EM_X86_64,
#else
			  .e_machine = EM_AARCH64,
#endif
			  .e_version = EV_CURRENT,
			  .e_phoff = sizeof(Elf64_Ehdr),
			  .e_ehsize = sizeof(Elf64_Ehdr),
			  .e_phentsize = sizeof(Elf64_Phdr),
			  .e_phnum = 1 },
		.segment = { PT_LOAD, PF_R | PF_X, sizeof(headers), ADDRESS, ADDRESS, size, size },
	};
	int fd = fuzz_file(&headers, sizeof(headers));

	REQUIRE(pwrite(fd, code, size, sizeof(headers)) == (ssize_t)size);
	return fd;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct elf_file file;

	if (!size)
		return 0;

	int fd = make_program(data, size);

	REQUIRE(elf_file_open(&file, fd) == 0);
	*ARRAY_PUSH(file.functions, file.count, file.capacity) =
		(struct elf_function){ "f", ADDRESS, sizeof(struct headers), size, false };

	struct site_finder *finder = site_finder_new(&file, &file);

	place_probes(finder, &file, file.functions, sizeof(struct headers) + size);
	site_finder_free(finder);
	elf_file_close(&file);
	close(fd);
	return 0;
}
