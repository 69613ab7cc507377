/* A race on a path, played one step at a time. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "cmd/safe_path.h"

static void a_hard_link_that_hides_from_the_count_is_refused(void **state)
{
	char folder[] = "/tmp/safe_path_test.XXXXXX";
	struct safe_path found;

	(void)state;
	assert_non_null(mkdtemp(folder));
	assert_int_equal(chdir(folder) || chmod(".", 01777), 0);
	assert_int_equal(close(creat("victim", 0600)) || link("victim", "planted"), 0);

	assert_int_equal(safe_path_find(&found, "planted"), 0);
	assert_int_equal(unlink("planted") || fstat(found.handle, &found.status), 0);
	assert_int_equal(link("victim", "planted"), 0);
	assert_int_equal(found.status.st_nlink, 1);
	assert_int_equal(safe_path_open(&found, O_WRONLY), -REFUSED_SWAPPED);

	safe_path_clear(&found);
	assert_int_equal(unlink("planted") || unlink("victim") || rmdir(folder), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_hard_link_that_hides_from_the_count_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
