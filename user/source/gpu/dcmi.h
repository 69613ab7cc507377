/* The part of Huawei's DCMI, the interface of libdcmi.so, that stepscope calls. 0 is success. */
#pragma once

#define DCMI_MOST_CARDS 64
#define DCMI_MOST_CHIPS 4 /* on a card */

#define DCMI_NOT_PERMITTED (-8002)
#define DCMI_NOT_IN_CONTAINER (-8013)
#define DCMI_NOT_SUPPORTED (-8255)

#define DCMI_UTILIZATION_AI_CORE 2
#define DCMI_CLOCK_AI_CORE 7
#define DCMI_MEMORY_DDR 0
#define DCMI_MEMORY_HBM 2

/* Drivers have added to the ends of such structs, so each has `room` that the ABI lacks. */
#define DCMI_ROOM unsigned char room[256]

struct dcmi_chip {
	char type[32], name[32], version[32];
	unsigned int ai_cores;
	DCMI_ROOM;
};

struct dcmi_pci {
	unsigned int vendor, subvendor, model, submodel;
	int domain;
	unsigned int bus, slot, function;
	DCMI_ROOM;
};

struct dcmi_hbm {
	unsigned long long total_mib;
	unsigned int clock_mhz;
	unsigned long long used_mib;
	int temperature;
	unsigned int bandwidth_percent;
	DCMI_ROOM;
};

struct dcmi_ddr {
	unsigned long long total_mib, available_mib;
	unsigned int clock_mhz;
	DCMI_ROOM;
};

struct dcmi_ecc {
	int enabled;
	unsigned int single_bit, double_bit, total_single_bit, total_double_bit;
	DCMI_ROOM;
};

struct dcmi_process {
	int pid; /* the host's */
	unsigned long memory_bytes;
};

/* X(name after "dcmi_", parameters) */
/* clang-format off */
#define DCMI_FUNCTIONS(X) \
	X(init, (void)) \
	X(get_card_list, (int *count, int *cards, int capacity)) \
	X(get_device_num_in_card, (int card, int *count)) \
	X(get_device_logic_id, (int *logical, int card, int chip)) \
	X(get_device_phyid_from_logicid, (unsigned int logical, unsigned int *physical)) \
	X(get_device_chip_info, (int card, int chip, struct dcmi_chip *info)) \
	X(get_device_pcie_info_v2, (int card, int chip, struct dcmi_pci *info)) \
	X(get_device_temperature, (int card, int chip, int *celsius)) \
	X(get_device_power_info, (int card, int chip, int *deciwatts)) \
	X(get_device_utilization_rate, (int card, int chip, int unit, unsigned int *percent)) \
	X(get_device_frequency, (int card, int chip, int clock, unsigned int *mhz)) \
	X(get_device_hbm_info, (int card, int chip, struct dcmi_hbm *info)) \
	X(get_device_memory_info_v3, (int card, int chip, struct dcmi_ddr *info)) \
	X(get_device_ecc_info, (int card, int chip, int memory, struct dcmi_ecc *info)) \
	X(get_device_resource_info, (int card, int chip, struct dcmi_process *list, int *count))
/* clang-format on */
