/* The host source's parts, on made-up files and a made-up clock. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "made_up_tree.h"
#include "model/alloc.h"
#include "model/clock.h"
#include "model/value.h"
#include "source/host/part.h"

static struct {
	const struct host_part *part;
	void *state;
	struct trace trace;
	struct mounts mounts;
	int64_t now_ns;
	json_t *rows; /* of the last round */
} the;

static int64_t made_up_clock(void)
{
	return the.now_ns;
}

static void keep_row(void *context, const struct row *row)
{
	json_t *object = json_object();

	(void)context;
	for (enum column_id column = 0; column < COL_COUNT; column++)
		if (row_has(row, column))
			json_object_set_new(object, columns[column].name,
					    value_to_json(row, column));
	json_array_append_new(the.rows, object);
}

static int set_up(void **state)
{
	static struct node nodes[] = { { .number = 0 }, { .number = 2 } };

	memset(&the, 0, sizeof(the));
	the.part = *state;
	the.state = alloc_zeroed(1, the.part->size);
	the.trace.sink.put = keep_row;
	the.trace.nodes = (struct nodes){ nodes, 2, 2 };
	return tree_make(state);
}

static int tear_down(void **state)
{
	if (the.part->clear)
		the.part->clear(the.state);
	free(the.state);
	json_decref(the.rows);
	mounts_clear(&the.mounts);
	return tree_remove(state);
}

/* Returns the number of rows. The first round is the baseline. */
static size_t round_after(int64_t milliseconds)
{
	struct round round = { .trace = &the.trace,
			       .root = tree_root,
			       .mounts = &the.mounts,
			       .clock = made_up_clock,
			       .is_baseline = !the.rows };

	json_decref(the.rows);
	the.rows = json_array();
	the.now_ns += milliseconds * NS_PER_MS;
	the.part->read(the.state, &round);
	return json_array_size(the.rows);
}

static json_t *field(size_t row, const char *name)
{
	return json_object_get(json_array_get(the.rows, row), name);
}

#define EXPECT(row, name, expected)                                             \
	do {                                                                    \
		assert_non_null(field(row, name));                              \
		assert_true(json_number_value(field(row, name)) == (expected)); \
	} while (0)

static void cpus_are_summed_by_node(void **state)
{
	(void)state;
	tree_put("sys/devices/system/node/node0/cpulist", "0,2");
	tree_put("sys/devices/system/node/node2/cpulist", "1");
	tree_put("proc/stat", "cpu  9 9 9 9 9 9 9 9 9 9\ncpu0 0 0 0 0 0 0 0 0 0 0\n"
			      "cpu1 0 0 0 0 50 0 0 0 0 0\ncpu2 0 0 0 0 0 0 0 0 0 0\nintr 5");
	round_after(1000);
	/* CPU 0 runs a guest; CPU 1's iowait falls. */
	tree_put("proc/stat", "cpu0 100 0 0 0 0 0 0 0 80 0\ncpu1 25 0 0 95 30 0 0 0 0 0\n"
			      "cpu2 0 0 50 50 0 0 0 0 0 0");
	assert_int_equal(round_after(1000), 2);
	EXPECT(0, "user_ns", 1e9);
	EXPECT(0, "utilization", 0.75);
	EXPECT(1, "node", 2);
	EXPECT(1, "idle_ns", 75e7);
	EXPECT(1, "iowait_ns", 0);
	EXPECT(1, "utilization", 0.25);

	/* CPU 1 is unplugged, and the interval is too short for a share. */
	tree_put("proc/stat", "cpu0 101 0 0 0 0 0 0 0 80 0\ncpu2 0 0 50 50 0 0 0 0 0 0");
	assert_int_equal(round_after(10), 1);
	EXPECT(0, "user_ns", 1e7);
	assert_null(field(0, "utilization"));

	/* It is back, and the idle time of CPU 2 leaps. */
	tree_put("proc/stat", "cpu0 101 0 0 100 0 0 0 0 80 0\ncpu1 35 0 0 95 30 0 0 0 0 0\n"
			      "cpu2 0 0 50 90000 0 0 0 0 0 0");
	assert_int_equal(round_after(1000), 1);
	EXPECT(0, "idle_ns", 1e9);
}

static void a_node_has_a_row_when_its_memory_moves(void **state)
{
	static const char path[] = "sys/devices/system/node/node2/meminfo";

	(void)state;
	tree_put("proc/meminfo",
		 "MemTotal: 9000 kB\nMemFree: 10 kB\nSwapCached: 7 kB\nCached: 30 kB");
	tree_put(path, "Node 2 MemTotal: 9000 kB\nNode 2 MemFree: 500 kB");
	round_after(1000);
	tree_put(path, "Node 2 MemTotal: 9000 kB\nNode 2 MemFree: 495 kB");
	assert_int_equal(round_after(1000), 1);
	EXPECT(0, "file_bytes", 30 * 1024);
	assert_null(field(0, "available_bytes"));
	tree_put(path, "Node 2 MemTotal: 9000 kB\nNode 2 MemFree: 490 kB");
	assert_int_equal(round_after(1000), 2);
	EXPECT(1, "memory_free_bytes", 490 * 1024);
}

static size_t pressure_after(int some, int full)
{
	tree_put("proc/pressure/io", "some avg10=1.00 total=%d\nfull avg10=2.00 total=%d\n", some,
		 full);
	return round_after(1000);
}

static void pressure_skips_what_was_unreadable(void **state)
{
	(void)state;
	pressure_after(100, 50);
	assert_int_equal(pressure_after(400, 70), 1);
	EXPECT(0, "some_ns", 300e3);
	EXPECT(0, "full_ns", 20e3);
	tree_put("proc/pressure/io", "some");
	assert_int_equal(round_after(1000), 0);
	assert_int_equal(pressure_after(900, 70), 0);
	assert_int_equal(pressure_after(901, 70), 1);
	EXPECT(0, "interval_ns", 1e9);
}

static size_t network_after(int bytes)
{
	tree_put("proc/net/dev",
		 "Inter-| Receive\n face |bytes\n"
		 "    lo: %1$d 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0\n"
		 " veth1: %1$d 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0\n"
		 "  eth0:%1$d 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0\n"
		 "   ib0: 0 0 0 0 0 0 0 0 %1$d 0 0 0 0 0 0 0\n",
		 bytes);
	return round_after(2000);
}

static void interfaces_that_are_reset_or_made_anew_give_no_row(void **state)
{
	(void)state;
	tree_put("sys/class/net/lo/type", "772");
	tree_put("sys/class/net/veth1/type", "1");
	tree_put("sys/class/net/eth0/type", "1");
	tree_put("sys/class/net/eth0/device/uevent", "DRIVER=e1000");
	tree_put("sys/class/net/eth0/speed", "-1");
	tree_put("sys/class/net/ib0/type", "32");
	network_after(1000);
	assert_int_equal(network_after(1500), 2);
	assert_string_equal(json_string_value(field(0, "device")), "eth0");
	EXPECT(0, "rcv_bytes", 500);
	EXPECT(0, "interval_ns", 2e9);
	assert_null(field(0, "utilization"));
	EXPECT(1, "xmit_bytes", 500);
	assert_int_equal(network_after(20), 0);
	tree_put("sys/class/net/eth0/ifindex", "9");
	assert_int_equal(network_after(30), 1);
	EXPECT(0, "xmit_bytes", 10);
	/* One row says that it has fallen idle. */
	assert_int_equal(network_after(30), 2);
	assert_int_equal(network_after(30), 0);
}

static size_t disks_after(int writes, unsigned int milliseconds)
{
	tree_put("proc/diskstats",
		 "   7 0 loop0 0 0 0 0 %1$d 0 %1$d 0 0 0 0\n"
		 " 104 0 cciss/c0d0 0 0 0 0 %1$d 0 %1$d %2$u 0 %2$u 0\n"
		 " 104 1 cciss/c0d0p1 0 0 0 0 %1$d 0 %1$d 0 0 0 0\n",
		 writes, milliseconds);
	return round_after(1000);
}

static void whole_disks_are_counted_across_a_wrap(void **state)
{
	(void)state;
	tree_put("sys/block/loop0/diskseq", "1");
	tree_put("sys/block/cciss!c0d0/diskseq", "2");
	disks_after(10, UINT32_MAX - 99);
	assert_int_equal(disks_after(30, 150), 1);
	EXPECT(0, "written_bytes", 20 * 512);
	EXPECT(0, "write_ns", 250e6);
	EXPECT(0, "utilization", 0.25);
	assert_int_equal(disks_after(40, 100), 1);
	EXPECT(0, "writes", 10);
	assert_null(field(0, "busy_ns"));
	assert_null(field(0, "utilization"));
	tree_put("sys/block/cciss!c0d0/diskseq", "3");
	assert_int_equal(disks_after(50, 200), 0);
}

static void mounts_hold_data_and_are_listed_once(void **state)
{
	(void)state;
	tree_put("proc/self/mountinfo", "1 0 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\n"
					"2 1 0:2 / /proc rw - proc proc rw\n"
					"3 1 8:2 /sub /b rw - xfs /dev/sda2 rw\n"
					"4 1 8:2 / /my\\040data\\134 rw - xfs /dev/sda2 rw\n"
					"5 1 0:5 / /home rw - autofs auto rw\n"
					"6 1 0:6 / /dev/shm rw - tmpfs hidden rw\n"
					"7 6 0:7 / /dev/shm rw - tmpfs  rw\n"
					"8 1 0:8 / /run/user/1 rw - tmpfs tmpfs rw\n"
					"9 1 0:9 / /c/merged rw - overlay overlay rw\n"
					"10 1 0:10 / /mask ro - tmpfs tmpfs ro,size=4k\n"
					"11 1 - cut short");
	mounts_read(&the.mounts, tree_root);
	assert_int_equal(the.mounts.count, 3);
	assert_non_null(mounts_find(&the.mounts, "/"));
	assert_non_null(mounts_find(&the.mounts, "/my data\\"));
	assert_int_equal(mounts_find(&the.mounts, "/dev/shm")->number, 7);
}

#define NFS_SECTION(path)                                                                   \
	"device s:/x mounted on " path " with fstype nfs4 statvers=1.1\n\topts:\trw\n"      \
	"\tage:\t%1$d\n\tbytes:\t1 2 3 4 %2$d000 %2$d00 7 8 \n\txprt:\ttcp 1 2 3 4 5 6 7\n" \
	"\tper-op statistics\n\t        READ: %2$d %2$d 0 1 1 1 %2$d0 1 0\n"                \
	"\t    READLINK: %2$d %2$d0 0 1 1 1 %2$d 1 0\n\n"

static size_t nfs_after(int age_s, int calls)
{
	tree_put("proc/self/mountstats",
		 "device proc mounted on /proc with fstype proc\n" NFS_SECTION("/n\\040s")
			 NFS_SECTION("/bound"),
		 age_s, calls);
	return round_after(10000);
}

static void nfs_is_counted_once_and_anew_after_a_remount(void **state)
{
	(void)state;
	tree_put("proc/self/mountinfo", "1 0 0:9 / /n\\040s rw - nfs4 s:/x rw\n"
					"2 0 0:9 /y /bound rw - nfs4 s:/x/y rw");
	mounts_read(&the.mounts, tree_root);
	nfs_after(1, 1);
	assert_int_equal(nfs_after(11, 3), 1);
	assert_string_equal(json_string_value(field(0, "mount")), "/n s");
	EXPECT(0, "read_bytes", 2000);
	EXPECT(0, "written_bytes", 200);
	EXPECT(0, "reads", 2);
	EXPECT(0, "calls", 4);
	EXPECT(0, "retransmissions", 18);
	EXPECT(0, "total_ns", 22e6);
	assert_int_equal(nfs_after(4, 9), 0);
}

#define TEST(name, part) \
	cmocka_unit_test_prestate_setup_teardown(name, set_up, tear_down, (void *)&(part))

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(cpus_are_summed_by_node, host_cpus),
		TEST(a_node_has_a_row_when_its_memory_moves, host_memory),
		TEST(pressure_skips_what_was_unreadable, host_pressure),
		TEST(interfaces_that_are_reset_or_made_anew_give_no_row, host_network),
		TEST(whole_disks_are_counted_across_a_wrap, host_disks),
		TEST(mounts_hold_data_and_are_listed_once, host_filesystems),
		TEST(nfs_is_counted_once_and_anew_after_a_remount, host_nfs),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
