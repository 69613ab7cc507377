/* Tests the summary of threads, memory-only nodes and devices. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "output/sections.h"
#include "rows.h"

static int make_host(void **state)
{
	struct totals *totals = *state = totals_new();

	feed(totals, KIND_HEADER, "'recording':'r'");
	feed(totals, KIND_NODE, "'node':0,'cpus':'0-127','memory_bytes':1");
	feed(totals, KIND_NODE, "'node':1,'cpus':'128-255','memory_bytes':1");
	feed(totals, KIND_NODE, "'node':2,'cpus':'','memory_bytes':1");
	return 0;
}

static int free_host(void **state)
{
	totals_free(*state);
	return 0;
}

static void touch(struct totals *totals, int key, int node, long long bytes)
{
	feed(totals, KIND_FIRST_TOUCH, "'pid':9,'key':%d,'cpu_node':0,'page_node':%d,'bytes':%lld",
	     key, node, bytes);
}

/* Runs of spaces count as one. */
static void expect_line(const struct totals *totals, const char *line)
{
	char *text, *to;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	section_locality(out, totals);
	fclose(out);
	to = text;
	for (const char *from = text; *from; from++)
		if (from[0] != ' ' || from[1] != ' ')
			*to++ = *from;
	*to = '\0';
	if (!strstr(text, line))
		fail_msg("no '%s' in:\n%s", line, text);
	free(text);
}

static void only_a_memory_only_node_that_was_asked_for_is_not_remote(void **state)
{
	struct totals *totals = *state;

	feed(totals, KIND_THREAD, "'key':1,'tid':1,'policy_nodes':'1-2','allowed_nodes':'0-2'");
	feed(totals, KIND_RANGE_POLICY, "'key':2,'policy_nodes':'2'");
	feed(totals, KIND_THREAD, "'key':3,'tid':3,'policy_nodes':'','allowed_nodes':'2'");
	feed(totals, KIND_THREAD, "'key':4,'tid':4,'policy_nodes':'','allowed_nodes':'0-2'");
	touch(totals, 1, 2, 1);
	touch(totals, 2, 2, 2);
	touch(totals, 3, 2, 4);
	touch(totals, 4, 2, 8);
	touch(totals, 1, 1, 16);
	assert_int_equal(totals->placement.directed_bytes, 1 + 2 + 4);
	assert_int_equal(totals->placement.remote_bytes, 8 + 16);
}

static void hundreds_of_threads_take_a_line_a_node(void **state)
{
	static const char thread[] =
		"'pid':9,'key':1,'tid':%d,'cpus':'%d','cpu_nodes':'%d','policy':'default'";

	feed(*state, KIND_THREAD, thread, 0, 200, 1);
	for (int cpu = 0; cpu < 256; cpu++)
		feed(*state, KIND_THREAD, thread, cpu, cpu, cpu / 128);
	expect_line(*state, "\n 128 0 1 of 0-127 default - 1\n 128 1 1 of 128-255 default - -\n");
}

static void a_device_stands_beside_its_own_process(void **state)
{
	feed(*state, KIND_PROCESS, "'pid':9,'key':1,'comm':'train'");
	feed(*state, KIND_DEVICE_NODE, "'pid':9,'key':1,'device':'/dev/nvidia3','node':1");
	feed(*state, KIND_THREAD, "'key':1,'tid':1,'cpu_nodes':'0'");
	feed(*state, KIND_THREAD, "'key':2,'tid':2,'cpu_nodes':'1'");
	touch(*state, 1, 0, 3 * MIB);
	touch(*state, 1, 1, MIB);
	touch(*state, 2, 1, 9 * MIB);
	expect_line(*state, " nvidia3 - 1 train (pid 9) 0 0 (75%)\n");
	feed(*state, KIND_RESIDENT, "'key':1,'phase':'end','node':1,'bytes':4096");
	expect_line(*state, " nvidia3 - 1 train (pid 9) 0 1 (100%)\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(
			only_a_memory_only_node_that_was_asked_for_is_not_remote, make_host,
			free_host),
		cmocka_unit_test_setup_teardown(hundreds_of_threads_take_a_line_a_node, make_host,
						free_host),
		cmocka_unit_test_setup_teardown(a_device_stands_beside_its_own_process, make_host,
						free_host),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
