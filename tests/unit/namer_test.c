/* Tests the namer against the marks in its fixtures' sources, and against llvm-symbolizer. */
#include <execinfo.h>
#include <fnmatch.h>

#include "own_modules.h"
#include "stack/function_name.h"
#include "stack/namer.h"

static struct namer *namer;
static void *returns[64];
static size_t return_count;
static struct frames frames;
static const struct module_range *fixture;

static void take(void)
{
	return_count = backtrace(returns, ARRAY_SIZE(returns));
}

static void use_fixture(const char *build)
{
	fixture_run *run = load_fixture(build);

	fixture = range_of((uint64_t)run);
	run(take);
}

static void name_stack(const struct module *module)
{
	frames_clear(&frames);
	for (size_t i = 0; fixture && i < return_count; i++)
		if (range_of((uint64_t)returns[i]) == fixture)
			namer_name(namer, module,
				   (uint64_t)returns[i] - 1 - fixture->start + fixture->offset,
				   &frames);
}

/* The frame's line must end in a comment "in PATTERN" that matches its function. */
static void expect_mark(const char *build, const struct frame *frame)
{
	FILE *source = frame->file && frame->file[0] == '/' ? fopen(frame->file, "r") : NULL;
	char line[256] = "", *mark;

	for (uint32_t i = 0; source && i < frame->line; i++)
		assert_non_null(fgets(line, sizeof(line), source));
	if (source)
		fclose(source);
	*(strstr(line, " */") ?: strchrnul(line, '\n')) = '\0';
	mark = strstr(line, " in ");
	if (!mark || !frame->function || fnmatch(mark + strlen(" in "), frame->function, 0) != 0)
		fail_msg("%s: %s at %s:%u, which is '%s'", build, frame->function ?: "nothing",
			 frame->file ?: "", frame->line, line);
}

static void expect_marks(const char *build, size_t count)
{
	use_fixture(build);
	name_stack(fixture->module);
	for (size_t i = 0; i < frames.count; i++) {
		expect_mark(build, &frames.items[i]);
		assert_string_equal(frames.items[i].module, fixture->module->file.path);
	}
	assert_int_equal(frames.count, count);
	assert_true(frames.items[0].inlined);
	assert_false(frames.items[count - 1].inlined);
	assert_null(namer_take_warning(namer));
}

TEST(c_is_named_in_every_form_of_dwarf)
{
	static const char *const builds[] = {
		"frames-c-gcc",	 "frames-c-clang",  "frames-c-lto",   "frames-c-dwarf4",
		"frames-c-zlib", "frames-c-openmp", "frames-c-split", "frames-c-dwz",
	};

	for (size_t i = 0; i < ARRAY_SIZE(builds); i++)
		expect_marks(builds[i], 6);
}

TEST(cpp_is_named_with_its_scopes)
{
	expect_marks("frames-cpp-gcc", 5);
	expect_marks("frames-cpp-lto", 5);
	expect_marks("frames-cpp-clang", 5);
}

TEST(fortran_is_named_with_its_modules)
{
	expect_marks("frames-fortran-gcc", 4);
	expect_marks("frames-fortran-lto", 4);
}

TEST(rust_is_named_without_hashes)
{
	expect_marks("frames-rust-lto", 3);
	expect_marks("frames-rust-v0", 3);
}

static void expect_functions(const char *build, const char *const *names, size_t count)
{
	use_fixture(build);
	name_stack(fixture->module);
	assert_int_equal(frames.count, count);
	for (size_t i = 0; i < count; i++)
		assert_string_equal(frames.items[i].function ?: "", names[i]);
}

TEST(without_dwarf_a_symbol_names_only_its_own_bytes)
{
	expect_functions("frames-c-symbols", (const char *[]){ "cloned", "rare", "split", "run" },
			 4);
	assert_null(frames.items[0].file);
	assert_int_equal(frames.items[0].line, 0);
	expect_functions("frames-c-stripped", (const char *[]){ "", "", "", "run" }, 4);
}

TEST(with_split_dwarf_there_are_lines_but_no_inlined_frames)
{
	expect_functions("frames-c-dwo", (const char *[]){ "cloned", "rare", "split", "run" }, 4);
	for (size_t i = 1; i < frames.count; i++)
		expect_mark("frames-c-dwo", &frames.items[i]);
}

/* It prints a function and then FILE:LINE:COLUMN for each frame, and an empty line. */
static size_t compare_with_symbolizer(FILE *output)
{
	char function[4096], place[4096];
	size_t count = 0, lines = 0;

	for (; fgets(function, sizeof(function), output) && function[0] != '\n'; count++) {
		assert_non_null(fgets(place, sizeof(place), output));
		assert_true(count < frames.count);
		if (frames.items[count].line != strtoul(strchr(place, ':') + 1, NULL, 10))
			fail_msg("%#lx is at line %u, not at %s", frames.items[count].offset,
				 frames.items[count].line, place);
		*strchr(place, ':') = '\0';
		if (frames.items[count].line) {
			assert_string_equal(basename(frames.items[count].file), basename(place));
			lines++;
		}
	}
	assert_int_equal(count, frames.count);
	return lines;
}

/*
 * Offsets equal addresses in what GNU ld makes. At the lowest, llvm-symbolizer gives the lines of
 * code that the linker has discarded.
 */
static void sweep(const struct module_range *range, size_t places)
{
	uint64_t size = range->end - range->start, first = size / 4, stride = size / places + 1;
	char *command =
		alloc_printf("seq %lu %lu %lu | llvm-symbolizer --obj=%s", range->offset + first,
			     stride, range->offset + size - 1, range->module->file.path);
	FILE *output = popen(command, "r"); /* NOLINT(cert-env33-c): the test's own command */
	size_t lines = 0;

	for (uint64_t at = first; at < size; at += stride) {
		frames_clear(&frames);
		namer_name(namer, range->module, range->offset + at, &frames);
		lines += compare_with_symbolizer(output);
	}
	assert_int_equal(pclose(output), 0);
	assert_true(lines > places / 10);
	free(command);
}

TEST(lines_equal_llvm_symbolizers_throughout_real_code)
{
	list_modules();
	sweep(range_of((uint64_t)dlsym(dlopen("libc.so.6", RTLD_LAZY), "qsort_r")), 1000);
	sweep(range_of((uint64_t)take), 1000);
}

TEST(libc_is_named_from_debians_debug_package)
{
	uint64_t address = (uint64_t)dlsym(dlopen("libc.so.6", RTLD_LAZY), "qsort_r");
	const struct module_range *range;

	list_modules();
	range = range_of(address);
	frames_clear(&frames);
	namer_name(namer, range->module, address - range->start + range->offset, &frames);
	assert_non_null(strstr(frames.items[frames.count - 1].function, "qsort_r"));
	assert_non_null(strstr(frames.items[frames.count - 1].file ?: "", "sort.c"));
}

TEST(symbols_read_as_their_authors_wrote_them)
{
	static const char *const pairs[][2] = {
		{ "solve.constprop.0.isra.0.cold", "solve" },
		{ "solve.part.3", "solve" },
		{ "memcpy@@GLIBC_2.14", "memcpy" },
		{ "_ZN2ns4axpyEPfi.cold", "ns::axpy" },
		{ "_ZN2ns4axpyEPfi._omp_fn.2", "ns::axpy (OpenMP region)" },
		{ ".omp_outlined..4", "(OpenMP region)" },
		{ "MAIN__._omp_fn.0", "(main program) (OpenMP region)" },
		{ "__physics_MOD_flux.lto_priv.0", "physics::flux" },
		{ "stage.0", "stage" },
		{ "_ZN4core3fmt5write17h0123456789abcdefE.llvm.42", "core::fmt::write" },
		{ "_RNvCs1234_6frames3run", "frames::run" },
		{ "main.partition", "main.partition" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) {
		char *name = function_name_of_symbol(pairs[i][0]);

		assert_string_equal(name, pairs[i][1]);
		free(name);
	}
}

static void expect_one_warning(const char *text)
{
	char *warning = namer_take_warning(namer);

	assert_non_null(warning);
	if (!strstr(warning, text))
		fail_msg("%s", warning);
	assert_null(namer_take_warning(namer));
	free(warning);
}

TEST(a_debug_file_of_another_build_is_not_used)
{
	expect_functions("frames-c-stale", (const char *[]){ "", "", "", "run" }, 4);
	expect_one_warning("belongs to another build");
}

TEST(a_module_that_shrinks_costs_one_warning)
{
	struct module copy;

	use_fixture("frames-c-gcc");
	copy = damage(fixture->module, 1, 1);
	namer_name(namer, &copy, 0, &frames);
	assert_int_equal(ftruncate(copy.file.fd, 2000), 0);
	name_stack(&copy);
	assert_int_equal(frames.count, 4);
	assert_null(frames.items[3].function);
	assert_string_equal(frames.items[3].module, "/job/damaged.so");
	expect_one_warning("cannot read /job/damaged.so");
	close(copy.file.fd);
	expect_marks("frames-c-gcc", 6);
}

TEST(corrupt_dwarf_leaves_every_address_a_frame)
{
	use_fixture("frames-cpp-gcc");
	for (unsigned int seed = 0; seed < 200; seed++) {
		struct module damaged = damage(fixture->module, seed, 40);

		name_stack(&damaged);
		assert_true(frames.count >= 2);
		assert_false(frames.items[frames.count - 1].inlined);
		free(namer_take_warning(namer));
		assert_null(namer_take_warning(namer));
		close(damaged.file.fd);
	}
	expect_marks("frames-cpp-gcc", 5);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(c_is_named_in_every_form_of_dwarf),
		cmocka_unit_test(cpp_is_named_with_its_scopes),
		cmocka_unit_test(fortran_is_named_with_its_modules),
		cmocka_unit_test(rust_is_named_without_hashes),
		cmocka_unit_test(without_dwarf_a_symbol_names_only_its_own_bytes),
		cmocka_unit_test(with_split_dwarf_there_are_lines_but_no_inlined_frames),
		cmocka_unit_test(lines_equal_llvm_symbolizers_throughout_real_code),
		cmocka_unit_test(libc_is_named_from_debians_debug_package),
		cmocka_unit_test(symbols_read_as_their_authors_wrote_them),
		cmocka_unit_test(a_debug_file_of_another_build_is_not_used),
		cmocka_unit_test(a_module_that_shrinks_costs_one_warning),
		cmocka_unit_test(corrupt_dwarf_leaves_every_address_a_frame),
	};
	int failures;

	if (argc > 1 && strcmp(argv[1], INSPECTOR_VERB) == 0)
		return inspector_main(argc - 1, argv + 1);
	namer = namer_new();
	failures = cmocka_run_group_tests(tests, NULL, NULL);
	namer_free(namer);
	frames_clear(&frames);
	return failures;
}
