/* The encodings of memory events, from models of the sysfs files that the kernel's drivers make. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "model/alloc.h"
#include "source/access/pmu.h"

static void put(const char *root, const char *pmu, const char *name, const char *text)
{
	char *path = alloc_printf("%s/%s/%s", root, pmu, name);

	for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(path, 0700);
		*slash = '/';
	}

	FILE *file = fopen(path, "w");

	assert_non_null(file);
	fprintf(file, "%s\n", text);
	fclose(file);
	free(path);
}

static void put_intel(const char *root, const char *pmu, const char *type, const char *loads)
{
	put(root, pmu, "type", type);
	put(root, pmu, "format/event", "config:0-7");
	put(root, pmu, "format/umask", "config:8-15");
	put(root, pmu, "format/ldlat", "config1:0-15");
	put(root, pmu, "events/mem-loads", loads);
}

static void hybrid_processor(void **state)
{
	put_intel(*state, "cpu_atom", "10", "event=0xd0,umask=0x5,ldlat=3");
	put_intel(*state, "cpu_core", "4", "event=0xcd,umask=0x1,ldlat=3");
	put(*state, "cpu_core", "events/mem-loads-aux", "event=0x03,umask=0x82");
	put(*state, "cpu_core", "cpus", "0-15");
	put(*state, "software", "type", "1");

	struct pmus pmus = pmus_find(*state);

	assert_int_equal(pmus.count, 2);
	assert_int_equal(pmus.items[0].sampling.type, 10);
	assert_int_equal(pmus.items[0].sampling.event.config[0], 0x5d0);
	assert_false(pmus.items[0].sampling.has_leader);
	assert_int_equal(pmus.items[1].sampling.event.config[0], 0x1cd);
	assert_int_equal(pmus.items[1].sampling.event.config[1], 30);
	assert_true(pmus.items[1].sampling.has_leader && pmus.items[1].sampling.pebs);
	assert_int_equal(pmus.items[1].sampling.leader.config[0], 0x8203);
	assert_string_equal(pmus.items[1].cpu_list, "0-15\n");
	pmus_clear(&pmus);
}

static void instruction_based_sampling(void **state)
{
	put(*state, "ibs_fetch", "type", "10");
	put(*state, "ibs_op", "type", "11");
	put(*state, "ibs_op", "format/cnt_ctl", "config:19");

	struct pmus pmus = pmus_find(*state);

	assert_int_equal(pmus.count, 1);
	assert_int_equal(pmus.items[0].sampling.type, 11);
	assert_int_equal(pmus.items[0].sampling.event.config[0], 1 << 19);
	assert_int_equal(pmus.items[0].sampling.period % 16, 0);
	assert_false(pmus.items[0].sampling.pebs);
	pmus_clear(&pmus);
}

static void field_in_two_pieces(void **state)
{
	put_intel(*state, "cpu", "4", "event=0x3cd,umask");
	put(*state, "cpu", "format/event", "config:0-7,32-35");

	struct pmus pmus = pmus_find(*state);

	assert_int_equal(pmus.count, 1);
	assert_int_equal(pmus.items[0].sampling.event.config[0], 0x3000001cd);
	pmus_clear(&pmus);
}

static void terms_that_do_not_fit_are_not_guessed(void **state)
{
	static const char *const terms[] = { "event=0x1cd", "event=?", "event=1,novel=1", "" };

	for (size_t i = 0; i < ARRAY_SIZE(terms); i++) {
		put_intel(*state, "cpu", "4", terms[i]);

		struct pmus pmus = pmus_find(*state);

		assert_int_equal(pmus.count, 0);
		assert_non_null(pmus.fault);
		pmus_clear(&pmus);
	}
}

static int make_root(void **state)
{
	*state = mkdtemp(alloc_string("/tmp/pmus.XXXXXX"));
	return !*state;
}

static int remove_one(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status, (void)type, (void)place;
	return remove(path);
}

static int remove_root(void **state)
{
	int result = nftw(*state, remove_one, 4, FTW_DEPTH | FTW_PHYS);

	free(*state);
	return result;
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, make_root, remove_root)

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(hybrid_processor),
		CASE(instruction_based_sampling),
		CASE(field_in_two_pieces),
		CASE(terms_that_do_not_fit_are_not_guessed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
