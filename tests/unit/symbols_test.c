/* Tests the symbol lookup against nm, the dynamic loader and damaged files. */
#include <dlfcn.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <time.h>
#include <unistd.h>

#include <cmocka.h>

#include "model/alloc.h"
#include "probe/symbols.h"

#define TEST(name) static void name(void **state __attribute__((unused)))

/* The paths of fixtures/symbols.cpp as a library, a PIE and a program at a fixed address. */
static char *fixtures[3];

static int open_file(const char *path)
{
	int fd = open(path, O_RDONLY);

	assert_return_code(fd, errno);
	return fd;
}

static struct function_list find_in(int fd, const char *name)
{
	struct symbols *symbols = symbols_open(fd);
	struct function_list found = { 0 };

	assert_non_null(symbols);
	symbols_find(symbols, name, &found);
	symbols_close(symbols);
	return found;
}

/* `symbol` is a pattern for grep, which exactly one symbol must match. */
static uint64_t address_by_nm(const char *options, const char *path, const char *symbol)
{
	char *command = alloc_printf("nm %s '%s' | grep ' %s$'", options, path, symbol);
	FILE *output = popen(command, "r"); /* NOLINT(cert-env33-c): the test's own command */
	unsigned long address = 0;

	assert_non_null(output);
	assert_int_equal(fscanf(output, "%lx %*c %*s ", &address), 1);
	assert_int_equal(fgetc(output), EOF);
	assert_int_equal(pclose(output), 0);
	free(command);
	return address;
}

/* In each fixture, `name` must mean exactly the symbols listed. */
#define EXPECT(name, ...) expect(name, (const char *const[]){ __VA_ARGS__, NULL })
static void expect(const char *name, const char *const *wanted)
{
	for (size_t i = 0; i < ARRAY_SIZE(fixtures); i++) {
		int fd = open_file(fixtures[i]);
		struct function_list found = find_in(fd, name);
		size_t count = 0;

		for (; wanted[count]; count++) {
			uint64_t address = address_by_nm("", fixtures[i], wanted[count]);
			size_t hits = 0;

			for (size_t j = 0; j < found.count; j++)
				hits += found.items[j].address == address;
			if (hits != 1)
				fail_msg("%s misses %s in %s", name, wanted[count], fixtures[i]);
		}
		if (found.count != count)
			fail_msg("%s means %zu functions in %s", name, found.count, fixtures[i]);
		function_list_clear(&found);
		close(fd);
	}
}

TEST(clones_match_but_pieces_and_data_do_not)
{
	EXPECT("solve", "solve", "solve.constprop.0.isra.0");
	EXPECT("sim::relax", "_ZN3sim5relaxEv.lto_priv.0");
	EXPECT("solve.constprop.0.cold", NULL);
	EXPECT("solve_count", NULL);
	EXPECT("solv", NULL);
}

TEST(overloads_match_without_their_lambdas)
{
	EXPECT("sim::Engine::run", "_ZNK3sim6Engine3runEi", "_ZN3sim6Engine3runEPKcm");
	EXPECT("_ZNK3sim6Engine3runEi", "_ZNK3sim6Engine3runEi");
	EXPECT("Engine::run", NULL);
}

TEST(parameters_choose_an_overload)
{
	EXPECT("sim::Engine::run(int)", "_ZNK3sim6Engine3runEi");
	EXPECT("sim::Engine::run( int ) const", "_ZNK3sim6Engine3runEi");
	EXPECT("sim::Engine::run(char const *,unsigned  long)", "_ZN3sim6Engine3runEPKcm");
	EXPECT("sim::Engine::run(long)", NULL);
}

TEST(templates_tags_operators_and_rust)
{
	EXPECT("sim::scale", "_ZN3sim5scaleIiEET_S1_", "_ZN3sim5scaleIdEET_S1_");
	EXPECT("sim::scale<double>", "_ZN3sim5scaleIdEET_S1_");
	EXPECT("sim::scale(int)", "_ZN3sim5scaleIiEET_S1_");
	EXPECT("::sim::Engine::label(void)", "_ZN3sim6Engine5labelB5cxx11Ev");
	EXPECT("sim::Engine::operator<", "_ZNK3sim6EngineltERKS0_");
	EXPECT("sim::Engine::operator <<", "_ZN3sim6EnginelsEi");
	EXPECT("sim::hidden", "_ZN3sim12_GLOBAL__N_16hiddenEv");
	EXPECT("kernel::grid::advance", "_ZN6kernel4grid7advance17h8f3a61c09be2d574E");
}

/* D1 is an alias of D2, and D0 calls it: through the PLT in the library, directly elsewhere. */
TEST(a_construction_or_destruction_counts_once)
{
	EXPECT("sim::Engine::Engine", "_ZN3sim6EngineC2Ev");
	EXPECT("sim::Engine::~Engine", "_ZN3sim6EngineD2Ev");
}

static int copy_of(const char *path)
{
	int from = open_file(path), to = memfd_create("copy", 0);

	assert_true(sendfile(to, from, NULL, 1 << 30) > 0);
	close(from);
	return to;
}

static void expect_as_loaded(int fd, const char *name, const void *loaded)
{
	struct function_list found = find_in(fd, name);
	char code[16];
	Dl_info info;

	assert_true(dladdr(loaded, &info));
	assert_int_equal(found.count, 1);
	assert_string_equal(found.items[0].name, name);
	assert_int_equal(found.items[0].address, (const char *)loaded - (char *)info.dli_fbase);
	assert_int_equal(pread(fd, code, sizeof(code), found.items[0].offset), sizeof(code));
	assert_memory_equal(code, loaded, sizeof(code));
	function_list_clear(&found);
}

TEST(agrees_with_the_loader_on_libc)
{
	void *function = dlsym(dlopen("libc.so.6", RTLD_NOW), "getpwnam");
	struct function_list found;
	Dl_info info;
	int fd;

	assert_true(dladdr(function, &info));
	fd = open_file(info.dli_fname);
	expect_as_loaded(fd, "getpwnam", function);
	found = find_in(fd, "strlen");
	assert_int_equal(found.count, 0);
	assert_int_equal(found.indirect, 1);
	close(fd);
}

TEST(offsets_in_a_fixed_program_lead_to_the_code)
{
	int fd = open_file(fixtures[2]);
	struct function_list found = find_in(fd, "_start");
	Elf64_Ehdr header;

	assert_int_equal(pread(fd, &header, sizeof(header), 0), sizeof(header));
	assert_int_equal(found.count, 1);
	assert_int_equal(found.items[0].address, header.e_entry);
	/* The linker loads the start of the file at this symbol. */
	assert_int_equal(found.items[0].offset,
			 header.e_entry - address_by_nm("", fixtures[2], "__executable_start"));
	function_list_clear(&found);
	close(fd);
}

static int copy_without_sections(const char *path)
{
	int fd = copy_of(path);
	Elf64_Ehdr header;

	assert_int_equal(pread(fd, &header, sizeof(header), 0), sizeof(header));
	header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
	assert_int_equal(pwrite(fd, &header, sizeof(header), 0), sizeof(header));
	return fd;
}

TEST(needs_no_section_headers)
{
	void *library = dlopen(fixtures[0], RTLD_NOW);
	int fd = copy_without_sections(fixtures[0]);

	assert_non_null(library);
	expect_as_loaded(fd, "main", dlsym(library, "main"));
	expect_as_loaded(fd, "sim::Engine::label", dlsym(library, "_ZN3sim6Engine5labelB5cxx11Ev"));
	close(fd);
	dlclose(library);
}

static void expect_error(int fd, int error)
{
	assert_null(symbols_open(fd));
	assert_int_equal(errno, error);
	close(fd);
}

TEST(refuses_other_files)
{
	int fd = copy_of(fixtures[0]);

	assert_int_equal(ftruncate(fd, 5000), 0);
	expect_error(fd, EBADMSG);
	fd = copy_of(fixtures[0]);
	assert_int_equal(pwrite(fd, &(Elf64_Half){ EM_CUDA }, 2, offsetof(Elf64_Ehdr, e_machine)),
			 2);
	expect_error(fd, ENOEXEC);
	expect_error(open_file("/etc/passwd"), ENOEXEC);
	expect_error(open_file("/dev/zero"), ENOEXEC);
	expect_error(memfd_create("empty", 0), ENOEXEC);
}

TEST(damage_never_leads_outside_the_file)
{
	unsigned int seed = 1, refused = 0;

	for (int round = 0; round < 2000; round++) {
		int fd = round % 2 ? copy_of(fixtures[0]) : copy_without_sections(fixtures[0]);
		off_t size = lseek(fd, 0, SEEK_END);
		struct function_list found = { 0 };
		struct symbols *symbols;

		/* Headers and tables lie at the two ends. */
		for (int i = 0; i < 16; i++) {
			off_t at = rand_r(&seed) % 4096;
			char byte = rand_r(&seed);

			assert_int_equal(pwrite(fd, &byte, 1, i % 2 ? at : size - 1 - at), 1);
		}
		symbols = symbols_open(fd);
		refused += !symbols;
		if (symbols)
			symbols_find(symbols, "sim::Engine::~Engine", &found);
		for (size_t i = 0; i < found.count; i++)
			assert_true(found.items[i].offset < (uint64_t)size);
		function_list_clear(&found);
		symbols_close(symbols);
		close(fd);
	}
	assert_in_range(refused, 1, 1999);
}

static void expect_nearest(const char *path, const char *written, const char *wanted)
{
	int fd = open_file(path);
	struct symbols *symbols = symbols_open(fd);
	struct near_names near = { 0 };

	assert_non_null(symbols);
	symbols_near(symbols, written, &near);
	assert_string_equal(near.count ? near.names[0] : "(none)", wanted);
	near_names_clear(&near);
	symbols_close(symbols);
	close(fd);
}

TEST(offers_near_names)
{
	expect_nearest(fixtures[0], "sovle", "solve");
	expect_nearest(fixtures[0], "SOLVE", "solve");
	expect_nearest(fixtures[0], "scale", "sim::scale");
	expect_nearest(fixtures[0], "engine::rnu", "sim::Engine::run");
	expect_nearest(fixtures[0], "sim::label", "sim::Engine::label");
	expect_nearest(fixtures[0], "grid::adv", "kernel::grid::advance");
	expect_nearest(fixtures[0], "sim::Engine::run(long)", "sim::Engine::run(int)const");
	expect_nearest(fixtures[0], "quite_unlike_any", "(none)");
}

TEST(finds_the_step_of_pytorch_quickly)
{
	static const char step[] = "torch::autograd::Engine::execute";
	struct function_list found;
	glob_t paths;
	clock_t start;
	int fd;

	if (glob("/usr/lib/*/libtorch_cpu.so.*", 0, NULL, &paths) != 0) {
		print_message("PyTorch is not installed\n");
		skip();
	}
	fd = open_file(paths.gl_pathv[0]);
	start = clock();
	found = find_in(fd, step);
	assert_in_range(clock() - start, 0, CLOCKS_PER_SEC / 10);
	assert_int_equal(found.count, 1);
	assert_int_equal(
		found.items[0].address,
		address_by_nm("-D", paths.gl_pathv[0], "_ZN5torch8autograd6Engine7executeE.*"));

	start = clock();
	expect_nearest(paths.gl_pathv[0], "torch::autograd::Engine::exectue", step);
	assert_in_range(clock() - start, 0, CLOCKS_PER_SEC);
	expect_nearest(paths.gl_pathv[0], "Engine::execute", step);
	expect_nearest(paths.gl_pathv[0], "torch::Engine::execute", step);
	function_list_clear(&found);
	globfree(&paths);
	close(fd);
}

int main(void)
{
	static const char *const kinds[] = { "so", "pie", "fixed" };
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(clones_match_but_pieces_and_data_do_not),
		cmocka_unit_test(overloads_match_without_their_lambdas),
		cmocka_unit_test(parameters_choose_an_overload),
		cmocka_unit_test(templates_tags_operators_and_rust),
		cmocka_unit_test(a_construction_or_destruction_counts_once),
		cmocka_unit_test(agrees_with_the_loader_on_libc),
		cmocka_unit_test(offsets_in_a_fixed_program_lead_to_the_code),
		cmocka_unit_test(needs_no_section_headers),
		cmocka_unit_test(refuses_other_files),
		cmocka_unit_test(damage_never_leads_outside_the_file),
		cmocka_unit_test(offers_near_names),
		cmocka_unit_test(finds_the_step_of_pytorch_quickly),
	};
	int folder = program_invocation_short_name - program_invocation_name;

	for (size_t i = 0; i < ARRAY_SIZE(fixtures); i++)
		fixtures[i] = alloc_printf("%.*sfixtures/symbols.%s", folder,
					   program_invocation_name, kinds[i]);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
