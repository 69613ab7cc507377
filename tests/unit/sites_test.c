/* Tests the placement of probes on the functions of fixtures/sites.S, which carry their answers. */
#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

#include "model/alloc.h"
#include "probe/image.h"
#include "probe/sites.h"

#define TEST(name) static void name(void **state __attribute__((unused)))
#define DAMAGED_COPIES 1500

/* The kinds of exit come first. */
enum answer_kind {
	ANSWER_FUNCTION = EXIT_RETURN_SITE + 1, /* begins a function's answers; gives its refusal */
	ANSWER_ENTRY,				/* gives the stack bytes */
	ANSWER_REPEATS,
	ANSWER_MISREAD,
};

struct answer {
	uint64_t address, kind, number;
};

struct fixture {
	int fd;
	struct elf_file file;
	struct image image;
	struct answer *answers;
	size_t count;
};

static const char *program;

static void fixture_open(struct fixture *fixture, const char *variant)
{
	char *path = alloc_printf("%.*sfixtures/sites.%s",
				  (int)(strlen(program) - strlen("sites_test")), program, variant);
	const Elf64_Shdr *section;

	fixture->fd = open(path, O_RDONLY);
	free(path);
	assert_return_code(fixture->fd, errno);
	assert_int_equal(elf_file_open(&fixture->file, fixture->fd), 0);
	image_init(&fixture->image, &fixture->file);
	section = image_section(&fixture->image, ".answers");
	fixture->count = section ? section->sh_size / sizeof(struct answer) : 0;
	fixture->answers = alloc_zeroed(fixture->count + 1, sizeof(struct answer));
	if (section)
		memcpy(fixture->answers, image_at(&fixture->image, section->sh_addr).bytes,
		       section->sh_size);
}

static void fixture_close(struct fixture *fixture)
{
	free(fixture->answers);
	image_clear(&fixture->image);
	elf_file_close(&fixture->file);
	close(fixture->fd);
}

static const char *name_at(const struct elf_file *file, uint64_t address)
{
	for (size_t i = 0; i < file->count; i++)
		if (file->functions[i].address == address)
			return file->functions[i].symbol;
	return "?";
}

static bool has_exit(const struct function_sites *sites, uint64_t offset, uint64_t kind)
{
	for (size_t i = 0; i < sites->exit_count; i++)
		if (sites->exits[i].offset == offset && sites->exits[i].kind == kind)
			return true;
	return false;
}

static bool agrees(const struct fixture *fixture, const struct answer *function,
		   const struct function_sites *sites)
{
	const struct answer *end = fixture->answers + fixture->count;
	bool right = sites->refusal == function->number, repeats = false, misread = false;
	size_t exits = 0;

	for (const struct answer *answer = function + 1;
	     answer < end && answer->kind != ANSWER_FUNCTION; answer++) {
		uint64_t offset = image_offset(&fixture->image, answer->address);

		repeats |= answer->kind == ANSWER_REPEATS;
		misread |= answer->kind == ANSWER_MISREAD;
		if (answer->kind == ANSWER_ENTRY)
			right &= sites->entry_offset == offset &&
				 sites->stack_bytes == answer->number;
		if (answer->kind < ANSWER_FUNCTION) {
			right &= has_exit(sites, offset, answer->kind);
			exits++;
		}
	}
	return right && sites->exit_count == exits && sites->entry_repeats == repeats &&
	       sites->entry_misread == misread;
}

static void check_answers(const char *variant)
{
	struct site_finder *finder;
	struct fixture fixture;
	int wrong = 0;

#ifndef __x86_64__
	skip();
#endif
	fixture_open(&fixture, variant);
	assert_true(fixture.count > 100);
	finder = site_finder_new(&fixture.file, &fixture.file);
	for (const struct answer *answer = fixture.answers;
	     answer < fixture.answers + fixture.count; answer++) {
		struct function_sites sites;

		if (answer->kind != ANSWER_FUNCTION)
			continue;
		sites_find(finder, answer->address, 0, true, &sites);
		if (!agrees(&fixture, answer, &sites)) {
			print_error("%s: entry at +%d, %zu exits, refusal: %s\n",
				    name_at(&fixture.file, answer->address),
				    (int)(sites.entry_offset -
					  image_offset(&fixture.image, answer->address)),
				    sites.exit_count, sites_refusal_text(sites.refusal));
			wrong++;
		}
		function_sites_clear(&sites);
	}
	site_finder_free(finder);
	fixture_close(&fixture);
	assert_int_equal(wrong, 0);
}

TEST(each_function_has_its_known_sites)
{
	check_answers("plain");
}

TEST(unwind_records_are_found_without_their_index)
{
	check_answers("unindexed");
}

TEST(go_is_probed_after_its_stack_check)
{
	check_answers("go");
}

TEST(another_machine_keeps_the_entry)
{
	struct function_sites sites;
	struct site_finder *finder;
	struct fixture fixture;
	struct elf_file file;
	int copy = memfd_create("other", 0);
	size_t size;
	char *bytes;

	fixture_open(&fixture, "plain");
	bytes = elf_rawfile(fixture.file.elf, &size);
	assert_int_equal(write(copy, bytes, size), size);
	assert_int_equal(pwrite(copy, &(Elf64_Half){ EM_AARCH64 }, sizeof(Elf64_Half),
				offsetof(Elf64_Ehdr, e_machine)),
			 sizeof(Elf64_Half));
	file = fixture.file;
	file.elf = elf_begin(copy, ELF_C_READ, NULL);
	finder = site_finder_new(&file, &file);
	for (size_t i = 0; i < file.count; i++) {
		sites_find(finder, file.functions[i].address, file.functions[i].size, true, &sites);
		assert_int_equal(sites.entry_offset, file.functions[i].offset);
		assert_int_equal(sites.refusal, SITES_OTHER_MACHINE);
	}
	site_finder_free(finder);
	elf_end(file.elf);
	close(copy);
	fixture_close(&fixture);
}

/* Returns how many functions had their exits proved. */
static size_t find_all_within(int fd, size_t size)
{
	struct site_finder *finder;
	struct elf_file file;
	size_t proved = 0;

	if (elf_file_open(&file, fd) == 0) {
		finder = site_finder_new(&file, &file);
		for (size_t i = 0; i < file.count; i++) {
			struct function_sites sites;

			sites_find(finder, file.functions[i].address, file.functions[i].size, true,
				   &sites);
			assert_in_range(sites.entry_offset, 0, size - 1);
			for (size_t j = 0; j < sites.exit_count; j++)
				assert_in_range(sites.exits[j].offset, 0, size - 1);
			proved += sites.refusal == SITES_PROVED;
			function_sites_clear(&sites);
		}
		site_finder_free(finder);
	}
	elf_file_close(&file);
	return proved;
}

TEST(a_damaged_file_yields_sites_within_it)
{
	unsigned short seed[3] = { 1, 2, 3 };
	int copy = memfd_create("damaged", 0);
	struct fixture fixture;
	size_t size, proved = 0;
	const char *bytes;

#ifndef __x86_64__
	skip();
#endif
	fixture_open(&fixture, "plain");
	bytes = elf_rawfile(fixture.file.elf, &size);
	for (int i = 0; i < DAMAGED_COPIES; i++) {
		assert_int_equal(pwrite(copy, bytes, size, 0), size);
		for (int damage = 0; damage <= i % 200; damage++)
			assert_int_equal(
				pwrite(copy, &(uint8_t){ nrand48(seed) }, 1, nrand48(seed) % size),
				1);
		proved += find_all_within(copy, size);
	}
	assert_true(proved > DAMAGED_COPIES);
	close(copy);
	fixture_close(&fixture);
}

int main(int argc __attribute__((unused)), char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_function_has_its_known_sites),
		cmocka_unit_test(unwind_records_are_found_without_their_index),
		cmocka_unit_test(go_is_probed_after_its_stack_check),
		cmocka_unit_test(another_machine_keeps_the_entry),
		cmocka_unit_test(a_damaged_file_yields_sites_within_it),
	};

	program = argv[0];
	return cmocka_run_group_tests(tests, NULL, NULL);
}
