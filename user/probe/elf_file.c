/* Reads the functions that an ELF program or library defines, trusting nothing in the file. */
#include "probe/elf_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "model/alloc.h"

#if defined(__x86_64__)
#define NATIVE_MACHINE EM_X86_64
#elif defined(__aarch64__)
#define NATIVE_MACHINE EM_AARCH64
#else
#error "only x86-64 and arm64 are supported"
#endif

static const Elf64_Phdr *segment_at(const struct elf_file *file, uint64_t address)
{
	for (size_t i = 0; i < file->segment_count; i++) {
		const Elf64_Phdr *segment = &file->segments[i];

		if (segment->p_type == PT_LOAD && address >= segment->p_vaddr &&
		    address - segment->p_vaddr < segment->p_filesz)
			return segment;
	}
	return NULL;
}

/* The bytes that would be loaded at `address`, or NULL. They live until the file is closed. */
static Elf_Data *read_at(const struct elf_file *file, uint64_t address, uint64_t size,
			 Elf_Type type)
{
	const Elf64_Phdr *segment = segment_at(file, address);
	uint64_t skip;

	if (!segment || size == 0)
		return NULL;
	skip = address - segment->p_vaddr;
	if (size > segment->p_filesz - skip)
		return NULL;
	return elf_getdata_rawchunk(file->elf, segment->p_offset + skip, size, type);
}

static const Elf32_Word *read_words(const struct elf_file *file, uint64_t address, uint64_t count)
{
	Elf_Data *data = read_at(file, address, count * sizeof(Elf32_Word), ELF_T_WORD);

	return data ? data->d_buf : NULL;
}

static int add_functions(struct elf_file *file, const Elf_Data *table, const Elf_Data *strings)
{
	const Elf64_Sym *symbols;
	const char *names;

	if (!table || !table->d_buf || !strings || !strings->d_buf || strings->d_size == 0)
		return -EBADMSG;
	symbols = table->d_buf;
	names = strings->d_buf;
	if (names[strings->d_size - 1] != '\0')
		return -EBADMSG;
	*ARRAY_PUSH(file->tables, file->table_count, file->table_capacity) =
		(struct elf_table){ symbols, table->d_size / sizeof(*symbols), names,
				    strings->d_size };

	for (size_t i = 0; i < table->d_size / sizeof(*symbols); i++) {
		const Elf64_Sym *symbol = &symbols[i];
		int type = ELF64_ST_TYPE(symbol->st_info);
		const Elf64_Phdr *segment;

		if ((type != STT_FUNC && type != STT_GNU_IFUNC) || symbol->st_shndx == SHN_UNDEF)
			continue;
		if (symbol->st_name >= strings->d_size)
			return -EBADMSG;
		segment = segment_at(file, symbol->st_value);
		if (!segment || !(segment->p_flags & PF_X) || !names[symbol->st_name])
			continue;
		*ARRAY_PUSH(file->functions, file->count, file->capacity) = (struct elf_function){
			.symbol = names + symbol->st_name,
			.address = symbol->st_value,
			.offset = symbol->st_value - segment->p_vaddr + segment->p_offset,
			.size = symbol->st_size,
			.indirect = type == STT_GNU_IFUNC,
		};
	}
	return 0;
}

static Elf_Data *linked_data(Elf *elf, const Elf64_Shdr *header)
{
	return elf_getdata(elf_getscn(elf, header->sh_link), NULL);
}

/* Returns the number of symbol tables of that type read, or a negative errno. */
static int read_sections(struct elf_file *file, Elf *elf, uint32_t type)
{
	int tables = 0;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const Elf64_Shdr *header = elf64_getshdr(section);
		int error;

		if (!header)
			return -EBADMSG;
		if (header->sh_type != type)
			continue;
		error = add_functions(file, elf_getdata(section, NULL), linked_data(elf, header));
		if (error)
			return error;
		tables++;
	}
	return tables;
}

/* The last symbol ends the chain that starts last; a chain's last word is odd. 0 if corrupt. */
static uint64_t count_by_gnu_hash(const struct elf_file *file, uint64_t address)
{
	enum {
		BUCKETS,
		FIRST_HASHED,
		BLOOM_WORDS,
		BLOOM_SHIFT,
		HEADER_WORDS
	};
	const Elf32_Word *header = read_words(file, address, HEADER_WORDS);
	const Elf32_Word *buckets, *link;
	uint64_t last = 0;

	if (!header)
		return 0;
	address += HEADER_WORDS * sizeof(*header) + header[BLOOM_WORDS] * sizeof(Elf64_Xword);
	buckets = read_words(file, address, header[BUCKETS]);
	if (!buckets)
		return 0;
	for (size_t i = 0; i < header[BUCKETS]; i++)
		if (buckets[i] > last)
			last = buckets[i];
	if (last < header[FIRST_HASHED])
		return header[FIRST_HASHED];

	address += (header[BUCKETS] + last - header[FIRST_HASHED]) * sizeof(*link);
	/* Linkers keep chains to a few links, so a long one is damage. */
	for (size_t i = 0; i < 4096 && (link = read_words(file, address + i * sizeof(*link), 1));
	     i++)
		if (*link & 1)
			return last + i + 1;
	return 0;
}

static uint64_t dynamic_value(const Elf_Data *dynamic, int64_t tag)
{
	const Elf64_Dyn *entries = dynamic->d_buf;

	for (size_t i = 0; i < dynamic->d_size / sizeof(*entries) && entries[i].d_tag != DT_NULL;
	     i++)
		if (entries[i].d_tag == tag)
			return entries[i].d_un.d_val;
	return 0;
}

/* Without section headers, only a hash table tells how many dynamic symbols there are. */
static int read_dynamic(struct elf_file *file, const Elf64_Phdr *segment)
{
	Elf_Data *dynamic = read_at(file, segment->p_vaddr, segment->p_filesz, ELF_T_DYN);
	uint64_t count;

	if (!dynamic)
		return -EBADMSG;
	if (dynamic_value(dynamic, DT_HASH)) {
		const Elf32_Word *header = read_words(file, dynamic_value(dynamic, DT_HASH), 2);

		count = header ? header[1] : 0;
	} else {
		count = count_by_gnu_hash(file, dynamic_value(dynamic, DT_GNU_HASH));
	}
	return add_functions(file,
			     read_at(file, dynamic_value(dynamic, DT_SYMTAB),
				     count * sizeof(Elf64_Sym), ELF_T_SYM),
			     read_at(file, dynamic_value(dynamic, DT_STRTAB),
				     dynamic_value(dynamic, DT_STRSZ), ELF_T_BYTE));
}

static int read_segments(struct elf_file *file, uint64_t file_size)
{
	file->segments = elf64_getphdr(file->elf);
	if (!file->segments || elf_getphdrnum(file->elf, &file->segment_count) != 0)
		return -EBADMSG;
	for (size_t i = 0; i < file->segment_count; i++) {
		const Elf64_Phdr *segment = &file->segments[i];

		if (segment->p_type == PT_LOAD && segment->p_filesz > 0 &&
		    (segment->p_offset > file_size ||
		     segment->p_filesz > file_size - segment->p_offset))
			return -EBADMSG;
	}
	return 0;
}

int elf_file_check(Elf *elf)
{
	const Elf64_Ehdr *header = elf64_getehdr(elf);

	if (!elf)
		return -EBADMSG;
	if (!header || header->e_machine != NATIVE_MACHINE ||
	    (header->e_type != ET_EXEC && header->e_type != ET_DYN))
		return -ENOEXEC;
	/* libelf hands out the headers where they lie in the mapping. */
	return (header->e_phoff | header->e_shoff) % sizeof(Elf64_Xword) ? -EBADMSG : 0;
}

static int read_tables(struct elf_file *file)
{
	const Elf64_Phdr *segment = elf_file_segment(file, PT_DYNAMIC);
	int dynamic = read_sections(file, file->elf, SHT_DYNSYM);
	int full = read_sections(file, file->elf, SHT_SYMTAB);

	if (dynamic < 0 || full < 0)
		return -EBADMSG;
	file->stripped = full == 0;
	return dynamic + full == 0 && segment ? read_dynamic(file, segment) : 0;
}

int elf_file_open(struct elf_file *file, int fd)
{
	struct stat status;
	int error;

	*file = (struct elf_file){ 0 };
	if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode))
		return -ENOEXEC;
	elf_version(EV_CURRENT);
	file->elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	error = elf_file_check(file->elf);
	if (!error)
		error = read_segments(file, status.st_size);
	return error ? error : read_tables(file);
}

int elf_file_adopt(struct elf_file *file, Elf *debug, char *image)
{
	size_t count = file->count, table_count = file->table_count;
	int tables = read_sections(file, debug, SHT_SYMTAB);

	if (tables <= 0) {
		file->count = count;
		file->table_count = table_count;
		return tables ? tables : -ENODATA;
	}
	file->stripped = false;
	file->debug = debug;
	file->debug_image = image;
	return 0;
}

void elf_file_close(struct elf_file *file)
{
	elf_end(file->elf);
	elf_end(file->debug);
	free(file->debug_image);
	free(file->functions);
	free(file->tables);
	*file = (struct elf_file){ 0 };
}

const Elf64_Phdr *elf_file_segment(const struct elf_file *file, uint32_t type)
{
	for (size_t i = 0; i < file->segment_count; i++)
		if (file->segments[i].p_type == type)
			return &file->segments[i];
	return NULL;
}

Elf_Scn *elf_section(Elf *elf, const char *name)
{
	size_t names;

	if (elf_getshdrstrndx(elf, &names) != 0)
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const Elf64_Shdr *header = elf64_getshdr(section);
		const char *found = header ? elf_strptr(elf, names, header->sh_name) : NULL;

		if (found && strcmp(found, name) == 0)
			return section;
	}
	return NULL;
}

const char *elf_file_soname(const struct elf_file *file)
{
	const Elf64_Phdr *segment = elf_file_segment(file, PT_DYNAMIC);
	const Elf_Data *dynamic, *strings;
	uint64_t at;

	dynamic = segment ? read_at(file, segment->p_vaddr, segment->p_filesz, ELF_T_DYN) : NULL;
	if (!dynamic)
		return NULL;
	at = dynamic_value(dynamic, DT_SONAME);
	strings = read_at(file, dynamic_value(dynamic, DT_STRTAB), dynamic_value(dynamic, DT_STRSZ),
			  ELF_T_BYTE);
	if (!at || !strings || at >= strings->d_size ||
	    !memchr((const char *)strings->d_buf + at, '\0', strings->d_size - at))
		return NULL;
	return (const char *)strings->d_buf + at;
}

/* A static variable of the same name counts only where there is no global one. */
const Elf64_Sym *elf_file_object(const struct elf_file *file, const char *name)
{
	const Elf64_Sym *local = NULL;

	for (size_t i = 0; i < file->table_count; i++) {
		const struct elf_table *table = &file->tables[i];

		for (size_t j = 0; j < table->count; j++) {
			const Elf64_Sym *symbol = &table->symbols[j];

			if (ELF64_ST_TYPE(symbol->st_info) != STT_OBJECT ||
			    symbol->st_shndx == SHN_UNDEF || symbol->st_name >= table->names_size ||
			    strcmp(table->names + symbol->st_name, name) != 0)
				continue;
			if (ELF64_ST_BIND(symbol->st_info) != STB_LOCAL)
				return symbol;
			local = symbol;
		}
	}
	return local;
}

/* The address of the file's own symbol that the loader writes into a GOT slot, or 0. */
static uint64_t slot_target(const struct elf_file *file, uint64_t slot)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		const Elf64_Shdr *header = elf64_getshdr(section);
		const Elf_Data *data, *table;

		if (!header || header->sh_type != SHT_RELA)
			continue;
		data = elf_getdata(section, NULL);
		table = linked_data(file->elf, header);
		if (!data || !data->d_buf || !table || table->d_type != ELF_T_SYM)
			continue;
		for (size_t i = 0; i < data->d_size / sizeof(Elf64_Rela); i++) {
			const Elf64_Rela *relocation = (const Elf64_Rela *)data->d_buf + i;
			size_t symbol = ELF64_R_SYM(relocation->r_info);

			if (relocation->r_offset == slot &&
			    symbol < table->d_size / sizeof(Elf64_Sym))
				return ((const Elf64_Sym *)table->d_buf)[symbol].st_value;
		}
	}
	return 0;
}

static int32_t int32_at(const uint8_t *code)
{
	int32_t value;

	memcpy(&value, code, sizeof(value));
	return value;
}

#if defined(__x86_64__)
#define CODE_ALIGNMENT 1

/* Where the call or jump at `code` leads, or 0. */
static uint64_t branch_target(const uint8_t *code, size_t size, uint64_t address)
{
	if (size >= 5 && (code[0] == 0xe8 || code[0] == 0xe9))
		return address + 5 + int32_at(code + 1);
	if (size >= 2 && code[0] == 0xeb)
		return address + 2 + (int8_t)code[1];
	return 0;
}

/* The GOT slot of a PLT entry, "[endbr64] [bnd] jmp *slot(%rip)", or 0. */
static uint64_t stub_slot(const uint8_t *code, uint64_t address)
{
	size_t at = memcmp(code, "\xf3\x0f\x1e\xfa", 4) == 0 ? 4 : 0;

	at += code[at] == 0xf2;
	if (code[at] != 0xff || code[at + 1] != 0x25)
		return 0;
	return address + at + 6 + int32_at(code + at + 2);
}
#else
#define CODE_ALIGNMENT 4

static int64_t sign_extend(uint64_t value, unsigned int bits)
{
	return (int64_t)(value << (64 - bits)) >> (64 - bits);
}

/* Where the B or BL at `code` leads, or 0. */
static uint64_t branch_target(const uint8_t *code, size_t size, uint64_t address)
{
	if (size < 4 || (int32_at(code) & 0x7c000000) != 0x14000000)
		return 0;
	return address + 4 * sign_extend(int32_at(code), 26);
}

/* The GOT slot of a PLT entry, "adrp x16, page; ldr x17, [x16, offset]", or 0. */
static uint64_t stub_slot(const uint8_t *code, uint64_t address)
{
	uint32_t adrp = int32_at(code), ldr = int32_at(code + 4);
	int64_t pages = sign_extend((adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3), 21);

	if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
		return 0;
	return (address & ~0xfffULL) + pages * 4096 + (ldr >> 10 & 0xfff) * 8;
}
#endif

#define STUB_SIZE 16

static bool is_stub_for(const struct elf_file *file, uint64_t stub, uint64_t address)
{
	const Elf_Data *code = read_at(file, stub, STUB_SIZE, ELF_T_BYTE);
	uint64_t slot = code ? stub_slot(code->d_buf, stub) : 0;

	return slot && slot_target(file, slot) == address;
}

/* Tries every position rather than decode: other bytes hardly ever spell this one address. */
bool elf_file_calls(const struct elf_file *file, const struct elf_function *caller,
		    uint64_t address)
{
	const Elf_Data *code = read_at(file, caller->address, caller->size, ELF_T_BYTE);

	for (size_t i = 0; code && i < code->d_size; i += CODE_ALIGNMENT) {
		uint64_t target = branch_target((const uint8_t *)code->d_buf + i, code->d_size - i,
						caller->address + i);

		if (target && (target == address || is_stub_for(file, target, address)))
			return true;
	}
	return false;
}
