/*
 * What a vendor's back end gives the gpu source. Each is a constant, listed in gpu/vendors.c.
 *
 * detect() runs in stepscope. The rest runs in a child, one for each vendor, and so may block or
 * crash. Each device has a thread there, which alone calls attach(), read() and detach() for it,
 * while count() and other devices' threads run. The child is killed, so nothing closes a back end.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MAX_GPUS 64	      /* of one vendor */
#define MAX_GPU_PROCESSES 128 /* on one device */
#define GPU_WHY_SIZE 256

/* X(name, how): each fills the column COL_name, in that column's unit. Shares are 0 to 1. */
/* clang-format off */
#define GPU_VALUES(X) \
	X(TEMPERATURE_C, LEVEL) \
	X(POWER_W, LEVEL) \
	X(UTILIZATION, LEVEL) \
	X(MEMORY_UTILIZATION, LEVEL) \
	X(MEMORY_TOTAL_BYTES, LEVEL) \
	X(MEMORY_FREE_BYTES, LEVEL) \
	X(MEMORY_USED_BYTES, LEVEL) \
	X(MEMORY_RESERVED_BYTES, LEVEL) \
	X(MEMORY_USED_RATIO, LEVEL) /* the source derives it */ \
	X(TENSOR_ACTIVE, LEVEL) \
	X(FP64_ACTIVE, LEVEL) \
	X(FP32_ACTIVE, LEVEL) \
	X(FP16_ACTIVE, LEVEL) \
	X(SM_CLOCK_HZ, LEVEL) \
	X(MEMORY_CLOCK_HZ, LEVEL) \
	X(THROTTLE_REASONS, TEXT) \
	X(ECC_CORRECTED, COUNT) \
	X(ECC_UNCORRECTED, COUNT) \
	X(XID_ERRORS, COUNT) \
	X(XID, LEVEL) \
	X(PCIE_XMIT_BYTES, COUNT) \
	X(PCIE_RCV_BYTES, COUNT) \
	X(NVLINK_XMIT_BYTES, COUNT) \
	X(NVLINK_RCV_BYTES, COUNT)
/* clang-format on */

#define GPU_VALUE_ID(name, how) GPU_##name,
enum gpu_value {
	GPU_VALUES(GPU_VALUE_ID) GPU_VALUE_COUNT,
	GPU_PROCESSES = GPU_VALUE_COUNT, /* only as a bit of gpu_request.wanted */
};

#define GPU_BIT(value) (UINT64_C(1) << (value))

struct gpu_request {
	const char *root; /* put before /sys, /proc and /dev; "" outside unit tests */
	uint64_t
		wanted; /* GPU_BIT()s. The source drops the others, so heeding it only saves work */
	int64_t interval_ns;
	bool by_name; /* the user chose `wanted`, and so may have what a profiler would need */
};

/* An empty string is unknown. */
struct gpu_identity {
	char device[32]; /* nvidia0, card1, davinci2 */
	char uuid[96];
	char pci_address[32]; /* as sysfs writes it */
	char name[96];
	int index; /* as the vendor's tools count, or -1 */
};

struct gpu_process {
	int pid;	/* in stepscope's PID namespace */
	uint64_t known; /* GPU_BIT() of MEMORY_USED_BYTES, UTILIZATION and MEMORY_UTILIZATION */
	uint64_t memory_used_bytes;
	double utilization, memory_utilization; /* since the previous reading */
};

/* read() gets it zeroed. Fill it through the functions below. */
struct gpu_reading {
	uint64_t known, means, rates, sampled; /* GPU_BIT()s */
	union {
		double level;
		uint64_t count;
	} values[GPU_VALUE_COUNT];
	char throttle_reasons[192]; /* with GPU_BIT(GPU_THROTTLE_REASONS) in `known` */
	char remark[GPU_WHY_SIZE];  /* why something is absent, and the remedy; noted once */
	uint32_t mig_instances;
	uint32_t process_count;
	struct gpu_process processes[MAX_GPU_PROCESSES];
};

/* A LEVEL as it is now. */
static inline void gpu_set_level(struct gpu_reading *reading, enum gpu_value value, double level)
{
	reading->known |= GPU_BIT(value);
	reading->values[value].level = level;
}

/* A LEVEL's mean since this device's previous reading. */
static inline void gpu_set_mean(struct gpu_reading *reading, enum gpu_value value, double mean)
{
	gpu_set_level(reading, value, mean);
	reading->means |= GPU_BIT(value);
}

/* A COUNT's running total, in 64 bits. The source takes the increases, and a fall as a reset. */
static inline void gpu_set_count(struct gpu_reading *reading, enum gpu_value value, uint64_t count)
{
	reading->known |= GPU_BIT(value);
	reading->values[value].count = count;
}

/* A COUNT's rate a second: its mean since the previous reading, or else a short sample. */
static inline void gpu_set_rate(struct gpu_reading *reading, enum gpu_value value, double rate,
				bool is_sample)
{
	gpu_set_mean(reading, value, rate);
	reading->rates |= GPU_BIT(value);
	reading->sampled |= is_sample ? GPU_BIT(value) : 0;
}

/* `why` has GPU_WHY_SIZE bytes, and takes "cause; remedy" on a failure. */
struct gpu_vendor {
	const char *name;   /* the row's vendor */
	const char *method; /* such as nvml or sysfs */
	bool has_library;   /* `-s gpu` tries open() even where detect() sees nothing */

	/* Whether such a device is here. A look at a few files, which loads and wakes nothing. */
	bool (*detect)(const char *root);
	/* Returns the back end, or NULL. The request outlives it. */
	void *(*open)(const struct gpu_request *request, char *why);
	/* How many devices there are. Asked again now and then; it should not shrink. */
	unsigned int (*count)(void *backend);
	/* Returns a device, or NULL. Either way it names it as far as it can, `device` at least. */
	void *(*attach)(void *backend, unsigned int index, struct gpu_identity *identity,
			char *why);
	/* False if the device is lost: detach() follows, and attach() before each later reading. */
	bool (*read)(void *device, struct gpu_reading *reading, char *why);
	void (*detach)(void *device);
};

/* Ends with NULL. */
extern const struct gpu_vendor *const gpu_vendors[];
