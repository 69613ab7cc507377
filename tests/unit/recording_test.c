/* Writing a recording, reading it back, and summarising both alike. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "model/reader.h"
#include "model/timestamp.h"
#include "model/writer.h"
#include "output/summary.h"

/* date -u -d 2026-01-02T03:04:05 +%s */
#define MOMENT_NS 1767323045000000006
#define LAUNCH_LINE                                                                              \
	"{\"kind\":\"launch\",\"timestamp\":\"2026-01-02T03:04:05.000000006Z\",\"host\":\"n1\"," \
	"\"name\":\"go\\\\xff\",\"interval_ns\":1,\"calls\":2}\n"
#define LAUNCH_LENGTH (sizeof(LAUNCH_LINE) - 1)

static struct row new_row(enum kind_id kind)
{
	struct row row;

	row_init(&row, kind);
	row.timestamp_ns = MOMENT_NS;
	row.host = "n1";
	return row;
}

static ssize_t read_bytewise(void *fd, void *buffer, size_t size __attribute__((unused)))
{
	return read(*(int *)fd, buffer, 1);
}

static int write_launches(int fd, int count)
{
	struct writer *writer = writer_new(fd);
	struct row row = new_row(KIND_LAUNCH);

	row_set_integer(&row, COL_CALLS, 2);
	row_set_integer(&row, COL_INTERVAL_NS, 1);
	row_set_text(&row, COL_NAME, "go\xff");
	while (count--)
		writer_put(writer, &row);

	int error = writer_flush(writer);

	writer_free(writer);
	return error;
}

static void a_slow_nonblocking_pipe_gets_every_line(void **state __attribute__((unused)))
{
	char line[256];
	int ends[2], lines = 0, status;

	assert_int_equal(pipe(ends), 0);
	assert_true(fcntl(ends[1], F_SETPIPE_SZ, 4096) > 0);
	assert_int_equal(fcntl(ends[1], F_SETFL, O_NONBLOCK), 0);

	pid_t child = fork();

	if (!child)
		_exit(-write_launches(ends[1], 5000));
	close(ends[1]);

	FILE *in = fdopen(ends[0], "r");

	for (; fgets(line, sizeof(line), in); lines++)
		assert_string_equal(line, LAUNCH_LINE);
	fclose(in);
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
	assert_int_equal(lines, 5000);
}

static void a_full_file_ends_with_a_whole_line(void **state __attribute__((unused)))
{
	int fd = memfd_create("recording", 0), status;
	pid_t child = fork();

	if (!child) {
		signal(SIGXFSZ, SIG_IGN);
		setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 1000, 1000 });
		_exit(-write_launches(fd, 100));
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(WEXITSTATUS(status), EFBIG);
	assert_int_equal(lseek(fd, 0, SEEK_END), 1000 / LAUNCH_LENGTH * LAUNCH_LENGTH);
	close(fd);
}

static void timestamps_take_offsets_and_only_real_dates(void **state __attribute__((unused)))
{
	int64_t parsed;

	assert_true(timestamp_parse("2026-01-02T04:34:05.0000000061+01:30", &parsed));
	assert_int_equal(parsed, MOMENT_NS);
	assert_false(timestamp_parse("2026-02-29T00:00:00Z", &parsed));
	assert_false(timestamp_parse("2026-01-02T03:04:05", &parsed));
	assert_false(timestamp_parse("2026-01-02T03:04:05Z ", &parsed));
}

static void fill(struct row *row, const char *text, const json_t *array)
{
	static struct histogram histogram = { .counts = {
						      [0] = 1, [77] = 2, [BUCKET_COUNT - 1] = 3 } };

	for (size_t i = 0; i < kinds[row->kind].field_count; i++) {
		enum column_id column = kinds[row->kind].fields[i].column;

		switch (columns[column].type) {
		case TYPE_INTEGER:
			row_set_integer(row, column,
					column == COL_FORMAT ? RECORDING_FORMAT
							     : (column + 1) << 20);
			break;
		case TYPE_REAL:
			row_set_real(row, column, column + 0.25);
			break;
		case TYPE_BOOLEAN:
			row_set_boolean(row, column, true);
			break;
		case TYPE_HEX:
			row_set_hex(row, column, UINT64_MAX - column);
			break;
		case TYPE_TEXT:
			row_set_text(row, column, text);
			break;
		case TYPE_HISTOGRAM:
			row_set_histogram(row, column, &histogram);
			break;
		case TYPE_ARRAY:
			row_set_array(row, column, array);
			break;
		}
	}
}

static void add_to_totals(void *totals, const struct row *row)
{
	totals_add(totals, row);
}

/* Frees `totals`. */
static char *summary_of(struct totals *totals)
{
	char *text;
	size_t length;
	FILE *out = open_memstream(&text, &length);

	summary_print(out, totals);
	fclose(out);
	totals_free(totals);
	return text;
}

static void every_kind_gives_the_same_summary_live_and_from_a_file(void **state
								   __attribute__((unused)))
{
	/* The first two differ live, and are one name in a file. */
	static const char *const texts[] = { "a\xff\x1b", "a\\xff\x1b", "a\xc3\xa9" };
	struct totals *live = totals_new(), *replayed = totals_new();
	int fd = memfd_create("recording", 0);
	struct writer *writer = writer_new(fd);
	json_t *array = json_array();

	for (int i = 0; i < 3 * KIND_COUNT; i++) {
		struct row row = new_row(i % KIND_COUNT);

		fill(&row, texts[i / KIND_COUNT], array);
		writer_put(writer, &row);
		totals_add(live, &row);
	}
	assert_int_equal(writer_flush(writer), 0);
	lseek(fd, 0, SEEK_SET);
	assert_int_equal(reader_read((struct byte_source){ read_bytewise, &fd }, "test", true,
				     &(struct row_sink){ add_to_totals, replayed }),
			 0);

	char *expected = summary_of(live), *actual = summary_of(replayed);

	assert_non_null(strstr(expected, "a\\xff\\x1b"));
	assert_string_equal(actual, expected);
	free(expected);
	free(actual);
	json_decref(array);
	writer_free(writer);
	close(fd);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_slow_nonblocking_pipe_gets_every_line),
		cmocka_unit_test(a_full_file_ends_with_a_whole_line),
		cmocka_unit_test(timestamps_take_offsets_and_only_real_dates),
		cmocka_unit_test(every_kind_gives_the_same_summary_live_and_from_a_file),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
