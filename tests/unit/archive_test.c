/* The daemon's parts, in the cases that a real trace cannot be made to hit. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <glob.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cmd/archive.h"
#include "model/descriptors.h"

static char folder[] = "/tmp/archive_test.XXXXXX";
static struct archive *archive;

/* A row with these pairs of integer column and value, ended by COL_COUNT. */
static struct row make(enum kind_id kind, const int64_t *pairs)
{
	struct row row;

	row_init(&row, kind);
	for (; *pairs != COL_COUNT; pairs += 2)
		row_set_integer(&row, (enum column_id)pairs[0], pairs[1]);
	return row;
}

#define ROW(kind, ...) make(KIND_##kind, (const int64_t[]){ __VA_ARGS__, COL_COUNT })
#define PUT(...) put(ROW(__VA_ARGS__))

static void put(struct row row)
{
	archive_put(archive, &row);
}

static void remove_files(void)
{
	glob_t files = { 0 };

	glob("logs/*", 0, NULL, &files);
	for (size_t i = 0; i < files.gl_pathc; i++)
		unlink(files.gl_pathv[i]);
	globfree(&files);
	rmdir("logs");
}

static void ignore(void *context, const struct row *row)
{
	(void)context;
	(void)row;
}

static int begin(void **state)
{
	(void)state;
	mkdir("logs", 0700);
	archive = archive_open("logs/", "n1", (struct archive_limits){ 0 },
			       (struct row_sink){ ignore, NULL });
	PUT(HEADER, COL_FORMAT, 1);
	archive_commit(archive);
	return 0;
}

static int clean_up(void **state)
{
	(void)state;
	archive_close(archive);
	remove_files();
	return 0;
}

/* Each file's kinds, with * for a repeated row and any count, and | after the file. */
static const char *outline(void)
{
	static char text[1024];
	char line[1024];
	glob_t files = { 0 };
	FILE *out = fmemopen(text, sizeof(text), "w");

	glob("logs/*", 0, NULL, &files);
	for (size_t i = 0; i < files.gl_pathc; i++) {
		FILE *in = fopen(files.gl_pathv[i], "r");

		while (in && fgets(line, sizeof(line), in)) {
			json_t *row = json_loads(line, 0, NULL),
			       *count = json_object_get(row, "count");

			assert_non_null(row);
			fprintf(out, "%s%s%.0d ", json_string_value(json_object_get(row, "kind")),
				json_object_get(row, "repeated") ? "*" : "",
				(int)json_integer_value(count));
			json_decref(row);
		}
		fputs("| ", out);
		if (in)
			fclose(in);
	}
	fclose(out);
	globfree(&files);
	return text;
}

static void only_what_is_needed_is_repeated_and_once(void **state)
{
	(void)state;
	PUT(PROCESS, COL_KEY, 1);
	PUT(PROCESS, COL_KEY, 2);
	PUT(DEVICE_NODE, COL_KEY, 1);
	PUT(SITE, COL_SITE, 5);
	PUT(REGION, COL_KEY, 1, COL_REGION, 3, COL_SITE, 5);
	PUT(GROUP, COL_KEY, 1, COL_GROUP, 4);
	archive_reopen(archive);
	PUT(ACCESS, COL_KEY, 1, COL_REGION, 3);
	PUT(COLLECTIVE, COL_KEY, 1, COL_GROUP, 4);
	assert_string_equal(
		outline(),
		"header process process device_node site region group end | "
		"header process* device_node* site* region* access group* collective | ");
}

static void a_late_site_reaches_the_file_that_awaits_it(void **state)
{
	(void)state;
	PUT(HEAP, COL_SITE, 7);
	archive_reopen(archive);
	archive_end_interval(archive);
	PUT(SITE, COL_SITE, 7);
	archive_end_interval(archive);
	assert_string_equal(outline(), "header heap site end | header site | ");
}

static void rows_without_a_folder_are_counted(void **state)
{
	(void)state;
	remove_files();
	archive_end_interval(archive);
	PUT(PROCESS, COL_KEY, 1);
	PUT(IOCTL, COL_KEY, 1);
	archive_end_interval(archive);
	PUT(IOCTL, COL_KEY, 1);
	mkdir("logs", 0700);
	archive_end_interval(archive);
	PUT(IOCTL, COL_KEY, 1);
	assert_string_equal(outline(), "header loss3 process* ioctl | ");
}

static void a_line_that_does_not_fit_is_taken_back(void **state)
{
	struct rlimit before, limit;

	(void)state;
	getrlimit(RLIMIT_FSIZE, &before);
	limit = (struct rlimit){ 150, before.rlim_max }; /* a header, and half a row */
	signal(SIGXFSZ, SIG_IGN);
	setrlimit(RLIMIT_FSIZE, &limit);
	PUT(IOCTL, COL_CALLS, 1);
	PUT(IOCTL, COL_CALLS, 1);
	setrlimit(RLIMIT_FSIZE, &before);
	archive_end_interval(archive);
	assert_string_equal(outline(), "header end | header loss2 | ");
}

static void a_truncation_between_two_rows_loses_neither_header_nor_row(void **state)
{
	glob_t files;

	(void)state;
	PUT(PROCESS, COL_KEY, 1);
	assert_int_equal(glob("logs/*", 0, NULL, &files), 0);
	assert_int_equal(truncate(files.gl_pathv[0], 0), 0);
	globfree(&files);
	PUT(IOCTL, COL_KEY, 1);
	assert_non_null(strstr(outline(), "header process* ioctl | "));
}

static bool count_line(void *count, const char *line)
{
	++*(int *)count;
	return line;
}

static void the_least_used_are_forgotten(void **state)
{
	struct descriptors *descriptors = descriptors_new(4096);
	struct row busy = ROW(IOCTL, COL_KEY, 1), idle = ROW(IOCTL, COL_KEY, 2);
	int lines = 0;
	struct line_sink sink = { count_line, &lines };

	(void)state;
	for (int key = 1; key < 1000; key++) {
		struct row process = ROW(PROCESS, COL_KEY, key);

		descriptors_keep(descriptors, &process, true);
		descriptors_supply(descriptors, &busy, sink);
	}
	descriptors_next_file(descriptors);
	assert_true(descriptors_supply(descriptors, &busy, sink));
	assert_false(descriptors_supply(descriptors, &idle, sink));
	assert_int_equal(lines, 1);
	descriptors_free(descriptors);
}

#define WITH_ARCHIVE(test) cmocka_unit_test_setup_teardown(test, begin, clean_up)

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_ARCHIVE(only_what_is_needed_is_repeated_and_once),
		WITH_ARCHIVE(a_late_site_reaches_the_file_that_awaits_it),
		WITH_ARCHIVE(rows_without_a_folder_are_counted),
		WITH_ARCHIVE(a_line_that_does_not_fit_is_taken_back),
		WITH_ARCHIVE(a_truncation_between_two_rows_loses_neither_header_nor_row),
		cmocka_unit_test(the_least_used_are_forgotten),
	};

	if (!mkdtemp(folder) || chdir(folder) < 0)
		return EXIT_FAILURE;

	int failed = cmocka_run_group_tests(tests, NULL, NULL);

	rmdir(folder);
	return failed;
}
