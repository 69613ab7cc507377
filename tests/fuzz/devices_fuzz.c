/* What sysfs and /proc say of ports, GPUs and device nodes. */
#include "model/clock.h"
#include "source/gpu/drm_clients.h"
#include "source/ioctl/devices.h"
#include "source/rdma/port_files.h"
#include "tree.h"

extern const struct gpu_vendor amd_vendor, intel_vendor;

static struct readers {
	int64_t now_ns;
	struct port port;
	struct drm_clients clients;
} the;

static void read_card(const struct gpu_vendor *vendor)
{
	static const struct gpu_request request = { .root = tree_root, .wanted = UINT64_MAX };
	static void *backends[2]; /* they have no end but the process's */
	void **backend = &backends[vendor == &amd_vendor], *card;
	char why[GPU_WHY_SIZE];

	if (!vendor->detect(tree_root) ||
	    (!*backend && !(*backend = vendor->open(&request, why))) || !vendor->count(*backend) ||
	    !(card = vendor->attach(*backend, 0, &(struct gpu_identity){ 0 }, why)))
		return;
	vendor->read(card, &(struct gpu_reading){ 0 }, why);
	vendor->detach(card);
}

static void read_devices(void)
{
	struct drm_files files = { &(struct drm_file){ 1, 3, false, "card0" }, .count = 1 };
	struct port_reading reading = { 0 };
	struct devices *devices = devices_new(tree_root);
	struct row row;

	the.now_ns += NS_PER_S;
	port_files_read(tree_path("port"), &reading);
	reading.time_ns = the.now_ns;
	if (port_advance(&the.port, &reading, &row))
		check_row(NULL, &row);
	read_card(&amd_vendor);
	read_card(&intel_vendor);
	drm_clients_read(&the.clients, tree_root, "0000:03:00.0", &files, the.now_ns,
			 &(struct gpu_reading){ 0 });
	devices_find(devices, false, 195, 0);
	devices_free(devices);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	the = (struct readers){ 0 };
	play_tree(data, size, read_devices);
	drm_clients_clear(&the.clients);
	return 0;
}
