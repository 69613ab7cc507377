/* Ascend NPUs, through the driver's libdcmi.so. */
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "model/alloc.h"
#include "source/gpu/dcmi.h"
#include "source/gpu/vendor.h"
#include "target/procfs.h"

#define MIB 1048576.0
#define HZ_PER_MHZ 1e6
/* DCMI is not told the size of the list; Huawei's own exporter leaves room for 32. */
#define LISTED_PROCESSES 1024

/* A sensor without data answers 0x7ffd or more, with success. */
#define MOST_CELSIUS 300
#define NO_DATA 0x7ffd

/* An older driver lacks some functions. */
#define CALL(ascend, function, ...) ((ascend)->function ? (ascend)->function(__VA_ARGS__) : -1)
#define ASK(npu, function, ...) \
	(!CALL((npu)->ascend, function, (npu)->card, (npu)->chip, __VA_ARGS__))

struct npu {
	const struct ascend *ascend;
	int card, chip;
	struct gpu_identity identity; /* kept, since a lost one no longer tells */
};

#define MEMBER(name, parameters) int(*name) parameters; /* NOLINT(bugprone-macro-parentheses) */
struct ascend {
	DCMI_FUNCTIONS(MEMBER)
	const struct gpu_request *request;
	struct npu npus[MAX_GPUS]; /* only appended to, so that an index keeps its device */
	unsigned int count;
};

static bool detect(const char *root)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/dev/davinci_manager", root);
	return !access(path, F_OK);
}

static void *load(void)
{
	static const char *const paths[] = { "libdcmi.so",
					     "/usr/local/Ascend/driver/lib64/driver/libdcmi.so",
					     "/usr/local/dcmi/libdcmi.so" };
	void *library = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(paths) && !library; i++)
		library = dlopen(paths[i], RTLD_LAZY);
	/* For the error of the plain name, which tells of a missing dependency too. */
	return library ? library : dlopen(paths[0], RTLD_LAZY);
}

static const char *remedy(int error)
{
	if (error == DCMI_NOT_PERMITTED)
		return "run as root, or in the group that owns /dev/davinci_manager";
	if (error == DCMI_NOT_IN_CONTAINER)
		return "run on the host, or in a privileged container";
	return "see whether `npu-smi info` works";
}

static void *open_dcmi(const struct gpu_request *request, char *why)
{
	void *library = load();

	if (!library) {
		snprintf(why, GPU_WHY_SIZE,
			 "%s; install Ascend's driver, or add its lib64/driver and lib64/common to "
			 "LD_LIBRARY_PATH",
			 dlerror());
		return NULL;
	}

	struct ascend *ascend = alloc_zeroed(1, sizeof(*ascend));

#define RESOLVE(name, parameters) *(void **)&ascend->name = dlsym(library, "dcmi_" #name);
	DCMI_FUNCTIONS(RESOLVE)
	ascend->request = request;
	if (!ascend->init || !ascend->get_card_list || !ascend->get_device_num_in_card) {
		snprintf(why, GPU_WHY_SIZE, "libdcmi.so is too old; update Ascend's driver");
	} else {
		int error = ascend->init();

		if (!error)
			return ascend;
		snprintf(why, GPU_WHY_SIZE, "dcmi_init failed with %d; %s", error, remedy(error));
	}
	free(ascend);
	return NULL;
}

static void add_npu(struct ascend *ascend, int card, int chip)
{
	for (unsigned int i = 0; i < ascend->count; i++)
		if (ascend->npus[i].card == card && ascend->npus[i].chip == chip)
			return;
	if (ascend->count < MAX_GPUS)
		ascend->npus[ascend->count++] = (struct npu){ ascend, card, chip, { .index = -1 } };
}

static unsigned int count_npus(void *backend)
{
	struct ascend *ascend = backend;
	int cards[DCMI_MOST_CARDS] = { 0 }, count = 0;

	if (ascend->get_card_list(&count, cards, DCMI_MOST_CARDS))
		return ascend->count;
	for (int i = 0; i < count && i < DCMI_MOST_CARDS; i++) {
		int chips = 0;

		if (ascend->get_device_num_in_card(cards[i], &chips))
			continue;
		for (int chip = 0; chip < chips && chip < DCMI_MOST_CHIPS; chip++)
			add_npu(ascend, cards[i], chip);
	}
	return ascend->count;
}

static void identify(struct npu *npu)
{
	struct gpu_identity *identity = &npu->identity;
	struct dcmi_chip chip = { 0 };
	struct dcmi_pci pci = { 0 };
	unsigned int physical;
	int logical;

	/* /dev/davinciN has the physical number; ASCEND_RT_VISIBLE_DEVICES the logical one. */
	if (!CALL(npu->ascend, get_device_logic_id, &logical, npu->card, npu->chip))
		identity->index = logical;
	if (identity->index >= 0 &&
	    !CALL(npu->ascend, get_device_phyid_from_logicid, identity->index, &physical))
		snprintf(identity->device, sizeof(identity->device), "davinci%u", physical);
	else if (!identity->device[0])
		snprintf(identity->device, sizeof(identity->device), "npu%d.%d", npu->card,
			 npu->chip);
	if (ASK(npu, get_device_chip_info, &chip))
		snprintf(identity->name, sizeof(identity->name), "%.32s %.32s", chip.type,
			 chip.name);
	if (ASK(npu, get_device_pcie_info_v2, &pci))
		snprintf(identity->pci_address, sizeof(identity->pci_address), "%04x:%02x:%02x.%x",
			 (unsigned int)pci.domain, pci.bus & 0xff, pci.slot & 0xff,
			 pci.function & 0xf);
}

static void *attach(void *backend, unsigned int index, struct gpu_identity *identity, char *why)
{
	struct npu *npu = &((struct ascend *)backend)->npus[index];

	(void)why;
	identify(npu);
	*identity = npu->identity;
	return npu;
}

static void set_percent(struct gpu_reading *reading, enum gpu_value value, unsigned int percent)
{
	if (percent <= 100)
		gpu_set_level(reading, value, percent / 100.0);
	reading->sampled |= GPU_BIT(value);
}

static void set_clock(struct gpu_reading *reading, enum gpu_value value, unsigned int mhz)
{
	if (mhz && mhz < NO_DATA)
		gpu_set_level(reading, value, mhz * HZ_PER_MHZ);
}

static void set_memory(struct gpu_reading *reading, uint64_t total_mib, uint64_t used_mib)
{
	if (used_mib > total_mib)
		return;
	gpu_set_level(reading, GPU_MEMORY_TOTAL_BYTES, (double)total_mib * MIB);
	gpu_set_level(reading, GPU_MEMORY_USED_BYTES, (double)used_mib * MIB);
	gpu_set_level(reading, GPU_MEMORY_FREE_BYTES, (double)(total_mib - used_mib) * MIB);
}

/* The 910 series computes in HBM, and the 310 series in DDR. */
static void read_memory(const struct npu *npu, struct gpu_reading *reading)
{
	struct dcmi_hbm hbm = { 0 };
	struct dcmi_ddr ddr = { 0 };
	struct dcmi_ecc ecc = { 0 };
	int error = CALL(npu->ascend, get_device_hbm_info, npu->card, npu->chip, &hbm), memory;

	if (!error && hbm.total_mib) {
		memory = DCMI_MEMORY_HBM;
		set_memory(reading, hbm.total_mib, hbm.used_mib);
		set_percent(reading, GPU_MEMORY_UTILIZATION, hbm.bandwidth_percent);
		set_clock(reading, GPU_MEMORY_CLOCK_HZ, hbm.clock_mhz);
	} else if ((!error || error == DCMI_NOT_SUPPORTED) &&
		   ASK(npu, get_device_memory_info_v3, &ddr) && ddr.total_mib) {
		memory = DCMI_MEMORY_DDR;
		set_memory(reading, ddr.total_mib, ddr.total_mib - ddr.available_mib);
		set_clock(reading, GPU_MEMORY_CLOCK_HZ, ddr.clock_mhz);
	} else {
		return;
	}
	if (ASK(npu, get_device_ecc_info, memory, &ecc) && ecc.enabled) {
		gpu_set_count(reading, GPU_ECC_CORRECTED, ecc.total_single_bit);
		gpu_set_count(reading, GPU_ECC_UNCORRECTED, ecc.total_double_bit);
	}
}

static void read_processes(const struct npu *npu, struct gpu_reading *reading)
{
	struct dcmi_process list[LISTED_PROCESSES] = { 0 };
	int count = 0;

	if (!ASK(npu, get_device_resource_info, list, &count))
		return;
	if (count && procfs_in_pid_namespace()) {
		snprintf(reading->remark, sizeof(reading->remark),
			 "DCMI's process numbers may not be those of this PID namespace, so there "
			 "is "
			 "no use per process; run in the host's");
		return;
	}
	for (int i = 0; i < count && i < MAX_GPU_PROCESSES; i++)
		if (list[i].pid > 0)
			reading->processes[reading->process_count++] = (struct gpu_process){
				.pid = list[i].pid,
				.known = GPU_BIT(GPU_MEMORY_USED_BYTES),
				.memory_used_bytes = list[i].memory_bytes,
			};
}

static bool read_npu(void *device, struct gpu_reading *reading, char *why)
{
	const struct npu *npu = device;
	int celsius = 0, deciwatts = 0;
	unsigned int percent = 0, mhz = 0;
	int error = CALL(npu->ascend, get_device_temperature, npu->card, npu->chip, &celsius);

	if (!error && abs(celsius) < MOST_CELSIUS)
		gpu_set_level(reading, GPU_TEMPERATURE_C, celsius);
	if (ASK(npu, get_device_power_info, &deciwatts) && deciwatts > 0 && deciwatts < NO_DATA)
		gpu_set_level(reading, GPU_POWER_W, deciwatts / 10.0);
	if (ASK(npu, get_device_utilization_rate, DCMI_UTILIZATION_AI_CORE, &percent))
		set_percent(reading, GPU_UTILIZATION, percent);
	if (ASK(npu, get_device_frequency, DCMI_CLOCK_AI_CORE, &mhz))
		set_clock(reading, GPU_SM_CLOCK_HZ, mhz);
	read_memory(npu, reading);
	if (error && !reading->known) {
		snprintf(why, GPU_WHY_SIZE, "DCMI answers only with errors, such as %d; %s", error,
			 remedy(error));
		return false;
	}
	if (npu->ascend->request->wanted & GPU_BIT(GPU_PROCESSES))
		read_processes(npu, reading);
	return true;
}

static void detach(void *device)
{
	(void)device;
}

const struct gpu_vendor ascend_vendor = {
	.name = "ascend",
	.method = "dcmi",
	.has_library = true,
	.detect = detect,
	.open = open_dcmi,
	.count = count_npus,
	.attach = attach,
	.read = read_npu,
	.detach = detach,
};
