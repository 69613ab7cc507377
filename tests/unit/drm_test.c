/* The AMD and Intel back ends, on made-up trees in the formats of amdgpu, i915 and xe. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <math.h>

#include "made_up_tree.h"
#include "model/alloc.h"
#include "model/clock.h"
#include "source/gpu/drm_cards.h"

#define ADDRESS "0000:03:00.0"
#define CARD "sys/class/drm/card1/"
#define HWMON CARD "device/hwmon/hwmon4/"

extern const struct gpu_vendor amd_vendor, intel_vendor;

static const struct gpu_request request = { .root = tree_root, .wanted = UINT64_MAX };
static struct gpu_identity identity;
static struct gpu_reading reading;
static char why[GPU_WHY_SIZE];
static void *backend;

static double level(enum gpu_value value)
{
	return reading.known & GPU_BIT(value) ? reading.values[value].level : -1;
}

#define assert_near(actual, expected) assert_true(fabs((actual) - (expected)) < 1e-9)

static void add_card(const char *uevent, const char *driver, const char *address)
{
	tree_put(uevent, "DRIVER=%s\nPCI_CLASS=30000\nPCI_ID=8086:56A0\nPCI_SLOT_NAME=%s", driver,
		 address);
}

static void *attach(const struct gpu_vendor *vendor, const char *driver)
{
	/* A back end lasts as long as its process, so none is a leak. */
	static void *volatile opened[8];
	static size_t count;

	assert_false(vendor->detect(tree_root));
	add_card(CARD "device/uevent", driver, ADDRESS);
	add_card("sys/class/drm/card0/device/uevent", "ast", "0000:01:00.0");
	tree_put("sys/class/drm/card1-DP-1/device/uevent", "DEVNAME=dri/card1");
	tree_put(CARD "device/drm/renderD128/dev", "226:128");
	tree_put(HWMON "name", "%s", driver);
	assert_true(vendor->detect(tree_root));
	assert_true(count < sizeof(opened) / sizeof(opened[0]));
	opened[count++] = backend = vendor->open(&request, why);
	assert_int_equal(vendor->count(backend), 1);
	return vendor->attach(backend, 0, &identity, why);
}

static bool read_card(const struct gpu_vendor *vendor, void *card)
{
	reading = (struct gpu_reading){ 0 };
	return vendor->read(card, &reading, why);
}

static void open_file(int pid, int fd, const char *path)
{
	char name[64];

	snprintf(name, sizeof(name), "proc/%d/fd/%d", pid, fd);
	tree_link(name, path);
}

static void put_client(int pid, int fd, int id, const char *lines)
{
	char name[64];

	snprintf(name, sizeof(name), "proc/%d/fdinfo/%d", pid, fd);
	tree_put(name, "pos:\t0\nflags:\t02100002\ndrm-client-id:\t%d\ndrm-pdev:\t" ADDRESS "\n%s",
		 id, lines);
}

static void amdgpu_in_the_units_of_rows(void **state)
{
	(void)state;
	tree_put(CARD "device/product_name", "AMD Instinct MI300X");
	tree_put(CARD "device/gpu_busy_percent", "87");
	tree_put(CARD "device/mem_busy_percent", "65535");
	tree_put(CARD "device/mem_info_vram_total", "206141652992");
	tree_put(CARD "device/mem_info_vram_used", "6141652992");
	tree_put(CARD "device/ras/umc_err_count", "ue: 1\nce: 12\nde: 0");
	tree_put(HWMON "temp2_input", "61500");
	tree_put(HWMON "power1_input", "412000000");
	tree_put(HWMON "freq1_input", "2100000000");
	open_file(7, 3, "/dev/dri/renderD128");
	open_file(7, 4, "/dev/dri/renderD129");
	put_client(7, 3, 1, "drm-memory-vram:\t2048 KiB\ndrm-memory-gtt: \t64 KiB");
	put_client(7, 4, 2, "drm-memory-vram:\t1 KiB");

	void *card = attach(&amd_vendor, "amdgpu");

	assert_false(intel_vendor.detect(tree_root));
	assert_string_equal(identity.device, "card1");
	assert_string_equal(identity.name, "AMD Instinct MI300X");
	assert_string_equal(identity.pci_address, ADDRESS);
	assert_true(read_card(&amd_vendor, card));
	assert_near(level(GPU_UTILIZATION), 0.87);
	assert_near(level(GPU_MEMORY_UTILIZATION), -1);
	assert_near(level(GPU_MEMORY_FREE_BYTES), 2e11);
	assert_near(level(GPU_TEMPERATURE_C), 61.5);
	assert_near(level(GPU_POWER_W), 412);
	assert_near(level(GPU_SM_CLOCK_HZ), 2.1e9);
	assert_near(level(GPU_MEMORY_CLOCK_HZ), -1);
	assert_int_equal(reading.values[GPU_ECC_CORRECTED].count, 12);
	assert_int_equal(reading.values[GPU_ECC_UNCORRECTED].count, 1);
	assert_int_equal(reading.process_count, 1);
	assert_int_equal(reading.processes[0].known, GPU_BIT(GPU_MEMORY_USED_BYTES));
	assert_int_equal(reading.processes[0].memory_used_bytes, 2 << 20);

	tree_put(CARD "device/power/runtime_status", "suspended");
	assert_true(read_card(&amd_vendor, card));
	assert_near(level(GPU_UTILIZATION), 0);
	assert_near(level(GPU_POWER_W), -1);
	amd_vendor.detach(card);
}

static void a_lost_card_comes_back_under_another_number(void **state)
{
	void *card = attach(&amd_vendor, "amdgpu");

	(void)state;
	tree_delete(CARD);
	assert_false(read_card(&amd_vendor, card));
	assert_non_null(strstr(why, ADDRESS));
	amd_vendor.detach(card);
	assert_null(amd_vendor.attach(backend, 0, &identity, why));
	add_card("sys/class/drm/card2/device/uevent", "amdgpu", "0000:02:00.0");
	add_card("sys/class/drm/card3/device/uevent", "amdgpu", ADDRESS);
	assert_int_equal(amd_vendor.count(backend), 2);
	amd_vendor.detach(amd_vendor.attach(backend, 0, &identity, why));
	assert_string_equal(identity.device, "card3");
}

static void i915_has_power_from_energy(void **state)
{
	(void)state;
	tree_put(CARD "device/hwmon/hwmon3/name", "i915_gt0");
	tree_put(CARD "device/hwmon/hwmon3/energy1_input", "1");
	tree_put(HWMON "energy1_input", "5000000");
	tree_put(CARD "gt_act_freq_mhz", "2400");
	tree_put(CARD "gt/gt0/throttle_reason_status", "1");
	tree_put(CARD "gt/gt0/throttle_reason_pl1", "1");
	tree_put(CARD "gt/gt0/throttle_reason_pl2", "0");
	tree_put(CARD "gt/gt0/throttle_reason_thermal", "1");

	void *card = attach(&intel_vendor, "i915");
	int64_t start_ns = monotonic_ns();

	assert_true(read_card(&intel_vendor, card));
	assert_near(level(GPU_POWER_W), -1);
	assert_near(level(GPU_SM_CLOCK_HZ), 2.4e9);
	assert_string_equal(reading.throttle_reasons, "pl1,thermal");
	tree_put(HWMON "energy1_input", "8000000");
	sleep_ns(30 * NS_PER_MS);
	read_card(&intel_vendor, card);
	/* 3 J, in at least the sleep and at most all the time that has passed. */
	assert_true(level(GPU_POWER_W) <= 100);
	assert_true(level(GPU_POWER_W) >= 3e9 / (double)(monotonic_ns() - start_ns));
	tree_put(HWMON "energy1_input", "2");
	sleep_ns(30 * NS_PER_MS);
	read_card(&intel_vendor, card);
	assert_near(level(GPU_POWER_W), -1);
	intel_vendor.detach(card);
}

static void xe_has_its_own_files(void **state)
{
	(void)state;
	tree_put(CARD "device/tile0/gt0/freq0/act_freq", "2850");
	tree_put(CARD "device/tile0/gt0/freq0/throttle/status", "0");

	void *card = attach(&intel_vendor, "xe");

	assert_true(read_card(&intel_vendor, card));
	assert_string_equal(identity.name, "xe 8086:56A0");
	assert_int_equal(reading.known, GPU_BIT(GPU_SM_CLOCK_HZ) | GPU_BIT(GPU_THROTTLE_REASONS));
	assert_near(level(GPU_SM_CLOCK_HZ), 2.85e9);
	assert_string_equal(reading.throttle_reasons, "");
	intel_vendor.detach(card);
}

/* Reads a second after the last time. */
static double read_clients(struct drm_clients *clients, const struct drm_files *files)
{
	reading = (struct gpu_reading){ 0 };

	double share = drm_clients_read(clients, tree_root, ADDRESS, files,
					clients->time_ns + NS_PER_S, &reading);

	return isnan(share) ? -1 : share;
}

static void put_i915(int compute_ms)
{
	char *lines = alloc_printf("drm-total-local0:\t9 MiB\ndrm-resident-local0:\t3 MiB\n"
				   "drm-resident-system0:\t1 MiB\ndrm-engine-render:\t0 ns\n"
				   "drm-engine-video:\t%d0000000 ns\n"
				   "drm-engine-compute:\t%d000000 ns\n"
				   "drm-engine-capacity-compute:\t4",
				   compute_ms, compute_ms);

	put_client(10, 3, 5, lines);
	put_client(10, 4, 5, lines);
	put_client(11, 3, 5, lines);
	free(lines);
}

static void clients_count_once_and_never_backwards(void **state)
{
	struct drm_file items[] = { { .pid = 10, .fd = 3 },
				    { .pid = 10, .fd = 4 },
				    { .pid = 11, .fd = 3 },
				    { .pid = 12, .fd = 3 } };
	struct drm_files files = { .items = items, .count = 4 };
	struct drm_clients clients = { 0 };

	(void)state;
	put_i915(7000);
	put_client(12, 3, 6, "drm-cycles-ccs:\t100\ndrm-total-cycles-ccs:\t5000");
	assert_near(read_clients(&clients, &files), -1);
	assert_int_equal(reading.processes[0].known, GPU_BIT(GPU_MEMORY_USED_BYTES));

	put_i915(9000);
	put_client(12, 3, 6, "drm-cycles-ccs:\t350\ndrm-total-cycles-ccs:\t6000");
	assert_near(read_clients(&clients, &files), 0.75);
	assert_int_equal(reading.process_count, 2);
	assert_int_equal(reading.processes[0].memory_used_bytes, 3 << 20);
	assert_near(reading.processes[0].utilization, 0.5);
	assert_int_equal(reading.processes[1].pid, 12);
	assert_near(reading.processes[1].utilization, 0.25);

	files.count = 3;
	put_i915(8000);
	assert_near(read_clients(&clients, &files), -1); /* one has left */
	assert_near(reading.processes[0].utilization, 0);
	put_i915(9400);
	assert_near(read_clients(&clients, &files), 0.1);

	files.denied = true;
	assert_near(read_clients(&clients, &files), -1);
	assert_true(reading.processes[0].known & GPU_BIT(GPU_UTILIZATION));
	items[0].uses_kfd = true;
	read_clients(&clients, &files);
	assert_false(reading.processes[0].known & GPU_BIT(GPU_UTILIZATION));
	drm_clients_clear(&clients);
}

static size_t held_at(struct drm_holders *holders, int second)
{
	struct drm_files files = drm_holders_list(holders, second * NS_PER_S);

	free(files.items);
	return files.count;
}

static void new_processes_are_listed_at_once_and_old_ones_seldom(void **state)
{
	struct drm_holders *holders = drm_holders_new(tree_root);

	(void)state;
	open_file(20, 0, "/dev/null");
	assert_int_equal(held_at(holders, 1), 0);
	assert_int_equal(held_at(holders, 1000), 0);
	open_file(20, 5, "/dev/dri/renderD128");
	open_file(21, 5, "/dev/dri/card1");
	assert_int_equal(held_at(holders, 1001), 1);
	assert_int_equal(held_at(holders, 1600), 2);
	tree_delete("proc/21");
	assert_int_equal(held_at(holders, 1601), 1);
	drm_holders_free(holders);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, tree_make, tree_remove)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(amdgpu_in_the_units_of_rows),
		TEST(a_lost_card_comes_back_under_another_number),
		TEST(i915_has_power_from_energy),
		TEST(xe_has_its_own_files),
		TEST(clients_count_once_and_never_backwards),
		TEST(new_processes_are_listed_at_once_and_old_ones_seldom),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
