/* Tests the recognition of devices, on this machine and on a model of a GPU node's sysfs. */
#include <dlfcn.h>
#include <ftw.h>
#include <glob.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <cmocka.h>

#include "model/alloc.h"
#include "source/ioctl/devices.h"
#include "source/numa/place_search.h"

static char root[] = "/tmp/stepscope-devices-XXXXXX";

static void put(const char *name, const char *text)
{
	char *path = alloc_printf("%s/%s", root, name);
	FILE *file;

	for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(path, 0700);
	}
	file = fopen(path, "w");
	assert_non_null(file);
	fputs(text, file);
	fclose(file);
	free(path);
}

#define PCI "sys/bus/pci/devices/"
#define KFD "sys/class/kfd/kfd/"

static void link_to(const char *name, const char *target)
{
	char *path = alloc_printf("%s/%s", root, name), *to = alloc_printf("%s/%s", root, target);

	assert_int_equal(symlink(to, path), 0);
	free(path);
	free(to);
}

static void build_places(void)
{
	static const char ascend_list[] = "c1:00.0 ---> 13\n81:00.0 ---> 3\n";

	put("proc/driver/nvidia/gpus/0000:18:00.0/information",
	    "Model: \t\t NVIDIA H100\nBus Location: \t 0000:18:00.0\nDevice Minor: \t 1\n");
	put("proc/driver/nvidia/gpus/0000:9a:00.0/information",
	    "Model: \t\t NVIDIA H200\nBus Location: \t 0000:9a:00.0\nDevice Minor: \t 0\n");
	put(PCI "0000:18:00.0/numa_node", "-1\n");
	put(PCI "0000:18:00.0/local_cpulist", "0-63\n");
	put(PCI "0000:9a:00.0/numa_node", "1\n");
	put(PCI "0000:9a:00.0/local_cpulist", "32-63\n");
	put(PCI "0000:81:00.0/devdrv_sysfs_bdf_to_devid", ascend_list);
	put(PCI "0000:81:00.0/numa_node", "4\n");
	put(PCI "0000:c1:00.0/devdrv_sysfs_bdf_to_devid", ascend_list);
	put(PCI "0000:c1:00.0/numa_node", "6\n");
	put(PCI "0000:3b:00.1/numa_node", "0\n");
	put(PCI "0000:3b:00.1/infiniband_verbs/uverbs2/uevent", "DEVNAME=infiniband/uverbs2\n");
	put(PCI "0000:3b:00.1/infiniband_verbs/uverbs2/ibdev", "mlx5_1\n");
	link_to("sys/dev/char/231:194", PCI "0000:3b:00.1/infiniband_verbs/uverbs2");
	put("sys/dev/char/231:193/ibdev", "rxe0\n");
	put("sys/class/infiniband/rxe0/parent", "eth0\n");
	put(PCI "0000:9a:00.0/net/eth0/uevent", "");
	put("sys/class/net/lo/uevent", "");
	link_to("sys/class/net/eth0", PCI "0000:9a:00.0/net/eth0");
	put(KFD "topology/nodes/0/gpu_id", "0\n");
	put(KFD "topology/nodes/1/gpu_id", "4411\n");
	put(KFD "topology/nodes/1/properties", "simd_count 416\ndrm_render_minor 128\n");
	put(KFD "topology/nodes/2/gpu_id", "51545\n");
	put(KFD "topology/nodes/2/properties", "simd_count 416\ndrm_render_minor 129\n");
	put(KFD "proc/77/queues/0/gpuid", "51545");
	put(KFD "proc/77/queues/1/gpuid", "51545");
}

static int build_model(void **state)
{
	char *link;

	assert_non_null(mkdtemp(root));
	put("proc/devices", "Character devices:\n136 pts\n195 nvidia\n226 drm\n240 other\n"
			    "509 nvidia-uvm\n\nBlock devices:\n241 kfd\n");
	put("sys/dev/block/259:0/uevent", "MAJOR=259\nDEVNAME=nvme0n1\n");
	put("sys/dev/char/235:0/uevent", "DEVNAME=kfd\n");
	put("sys/dev/char/231:193/uevent", "DEVNAME=infiniband/uverbs1\n");
	put("sys/dev/char/236:3/uevent", "DEVNAME=davinci3\n");
	put("sys/dev/char/237:0/uevent", "DEVNAME=davinci_manager\n");
	put("sys/dev/char/226:128/uevent", "DEVNAME=dri/renderD128\nDEVTYPE=drm_minor\n");
	put("sys/dev/char/226:128/device/uevent", "DRIVER=amdgpu\n");
	put("sys/dev/char/226:129/uevent", "DEVNAME=dri/renderD129\n");
	put("sys/dev/char/226:129/device/uevent", "DRIVER=virtio-pci\n");
	put("sys/dev/char/226:0/uevent", "DEVNAME=dri/card0\n");
	put("sys/devices/platform/vgem/uevent", "MODALIAS=platform:vgem\n");
	link = alloc_printf("%s/sys/dev/char/226:0/device", root);
	assert_int_equal(symlink("../../../devices/platform/vgem", link), 0);
	free(link);
	build_places();
	*state = devices_new(root);
	return 0;
}

static int remove_entry(const char *path, const struct stat *status __attribute__((unused)),
			int type __attribute__((unused)), struct FTW *walk __attribute__((unused)))
{
	return remove(path);
}

static int remove_model(void **state)
{
	devices_free(*state);
	return nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

static void expect(struct devices *devices, unsigned int major, unsigned int minor,
		   const char *path, const char *driver, enum device_family family)
{
	const struct device *device = devices_find(devices, false, major, minor);

	assert_string_equal(device->path, path);
	assert_string_equal(device->driver ? device->driver : "(none)", driver);
	assert_int_equal(device->family, family);
	assert_ptr_equal(devices_find(devices, false, major, minor), device);
}

static void sysfs_names_devices_and_drivers(void **state)
{
	expect(*state, 235, 0, "/dev/kfd", "kfd", FAMILY_KFD);
	expect(*state, 231, 193, "/dev/infiniband/uverbs1", "uverbs", FAMILY_UVERBS);
	expect(*state, 236, 3, "/dev/davinci3", "ascend", FAMILY_ASCEND);
	expect(*state, 237, 0, "/dev/davinci_manager", "ascend", FAMILY_ASCEND);
	expect(*state, 226, 128, "/dev/dri/renderD128", "amdgpu", FAMILY_DRM);
	expect(*state, 226, 129, "/dev/dri/renderD129", "virtio_gpu", FAMILY_DRM);
	expect(*state, 226, 0, "/dev/dri/card0", "vgem", FAMILY_DRM);
}

static void majors_name_what_sysfs_lacks(void **state)
{
	expect(*state, 195, 7, "/dev/nvidia7", "nvidia", FAMILY_NVIDIA);
	expect(*state, 195, 254, "/dev/nvidia-modeset", "nvidia-modeset", FAMILY_NVIDIA);
	expect(*state, 195, 255, "/dev/nvidiactl", "nvidia", FAMILY_NVIDIA);
	expect(*state, 509, 0, "/dev/nvidia-uvm", "nvidia-uvm", FAMILY_UVM);
	expect(*state, 509, 1, "/dev/nvidia-uvm-tools", "nvidia-uvm", FAMILY_UVM);
	expect(*state, 226, 130, "/dev/dri/renderD130", "(none)", FAMILY_DRM);
	expect(*state, 136, 300, "/dev/pts/300", "(none)", FAMILY_UNKNOWN);
	expect(*state, 240, 2, "char:240:2", "other", FAMILY_UNKNOWN);
}

static void block_and_character_numbers_are_apart(void **state)
{
	assert_string_equal(devices_find(*state, true, 259, 0)->path, "/dev/nvme0n1");
	assert_string_equal(devices_find(*state, true, 195, 0)->path, "block:195:0");
	expect(*state, 259, 0, "char:259:0", "(none)", FAMILY_UNKNOWN);
	expect(*state, 241, 0, "char:241:0", "(none)", FAMILY_UNKNOWN);
}

static void agrees_with_this_machine(void **state __attribute__((unused)))
{
	struct devices *devices = devices_new("");
	struct stat status;

	assert_int_equal(stat("/dev/null", &status), 0);
	expect(devices, major(status.st_rdev), minor(status.st_rdev), "/dev/null", "(none)",
	       FAMILY_UNKNOWN);
	devices_free(devices);
}

static void expect_place(struct devices *devices, unsigned int major, unsigned int minor,
			 const char *expected)
{
	const struct device *device = devices_find(devices, false, major, minor);

	assert_true(device_has_place(device));

	struct device_place place = device_place_find(root, device);
	char *text = alloc_printf("%s %s %d %s", place.name ?: "-", place.pci_address ?: "-",
				  place.node, place.cpus ?: "-");

	assert_string_equal(text, expected);
	free(text);
	device_place_clear(&place);
}

static void devices_are_traced_to_their_nodes(void **state)
{
	expect_place(*state, 195, 0, "NVIDIA H200 0000:9a:00.0 1 32-63");
	expect_place(*state, 195, 1, "NVIDIA H100 0000:18:00.0 -1 -");
	expect_place(*state, 195, 2, "- - -1 -");
	expect_place(*state, 236, 3, "- 0000:81:00.0 4 -");
	expect_place(*state, 231, 194, "mlx5_1 0000:3b:00.1 0 -");
	expect_place(*state, 231, 193, "rxe0 0000:9a:00.0 1 32-63");
	assert_false(device_has_place(devices_find(*state, false, 195, 255)));
	assert_false(device_has_place(devices_find(*state, false, 237, 0)));
}

static void kfd_leads_to_the_gpus_with_queues(void **state __attribute__((unused)))
{
	unsigned int minors[4];

	assert_int_equal(kfd_render_minors(root, 77, minors, 4), 1);
	assert_int_equal(minors[0], 129);
	assert_int_equal(kfd_render_minors(root, 78, minors, 4), 0);
}

static pthread_mutex_t driver_lock = PTHREAD_MUTEX_INITIALIZER;

/* The search lists the driver's folder through this, which waits as for the driver's own lock. */
int glob(const char *pattern, int flags, int (*on_error)(const char *, int), glob_t *paths)
{
	__typeof__(glob) *real = dlsym(RTLD_NEXT, "glob");

	pthread_mutex_lock(&driver_lock);
	pthread_mutex_unlock(&driver_lock);
	return real(pattern, flags, on_error, paths);
}

static void a_driver_that_blocks_delays_only_its_answer(void **state)
{
	char *stuck = alloc_printf("%s/stuck", root);
	struct device gpu = { .path = "/dev/nvidia1", .family = FAMILY_NVIDIA, .minor = 1 };

	(void)state;
	pthread_mutex_lock(&driver_lock);

	struct place_search *search = place_search_start(stuck, &gpu);

	put("stuck/proc/driver/nvidia/gpus/0000:18:00.0/information",
	    "Model: H100\nDevice Minor: 1\n");
	assert_null(place_search_result(search));
	pthread_mutex_unlock(&driver_lock);
	while (!place_search_result(search))
		usleep(1000);
	assert_string_equal(place_search_result(search)->name, "H100");
	place_search_free(search);
	free(stuck);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_driver_that_blocks_delays_only_its_answer),
		cmocka_unit_test(sysfs_names_devices_and_drivers),
		cmocka_unit_test(majors_name_what_sysfs_lacks),
		cmocka_unit_test(block_and_character_numbers_are_apart),
		cmocka_unit_test(devices_are_traced_to_their_nodes),
		cmocka_unit_test(kfd_leads_to_the_gpus_with_queues),
		cmocka_unit_test(agrees_with_this_machine),
	};

	return cmocka_run_group_tests(tests, build_model, remove_model);
}
