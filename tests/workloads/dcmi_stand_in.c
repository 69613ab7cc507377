/*
 * Stands in for libdcmi.so. Card 3 is a 910B; card 8 has two 310P, of which the second is gone
 * while a file "gone" exists. Results are written by offset, so as not to share stepscope's
 * structs.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#pragma GCC diagnostic ignored "-Wunused-parameter"

#define NOT_EXIST (-8008)
#define NOT_SUPPORTED (-8255)
#define IS_910 (card == 3)
#define STATUS (chip == 1 && !access("gone", F_OK) ? NOT_EXIST : 0)

/* From a file in the current folder; 0 without one. */
static long number(const char *name)
{
	FILE *file = fopen(name, "re");
	char text[32];
	long value = file && fgets(text, sizeof(text), file) ? strtol(text, NULL, 10) : 0;

	if (file)
		fclose(file);
	return value;
}

int dcmi_init(void)
{
	return (int)number("init_status");
}

int dcmi_get_card_list(int *count, int *cards, int capacity)
{
	*count = 2;
	cards[0] = 3;
	cards[1] = 8;
	return 0;
}

int dcmi_get_device_num_in_card(int card, int *count)
{
	*count = IS_910 ? 1 : 2;
	return 0;
}

int dcmi_get_device_logic_id(int *logical, int card, int chip)
{
	*logical = IS_910 ? 0 : 1 + chip;
	return STATUS;
}

int dcmi_get_device_phyid_from_logicid(unsigned int logical, unsigned int *physical)
{
	*physical = logical + 4;
	return 0;
}

int dcmi_get_device_chip_info(int card, int chip, char *info)
{
	memcpy(info, "Ascend", sizeof("Ascend"));
	memcpy(info + 32, IS_910 ? "910B3" : "310P3", sizeof("910B3"));
	return STATUS;
}

int dcmi_get_device_pcie_info_v2(int card, int chip, uint32_t *words)
{
	memset(words, 0, 64);
	words[5] = 0xc0 + card;
	return STATUS;
}

int dcmi_get_device_temperature(int card, int chip, int *celsius)
{
	*celsius = IS_910 ? 47 : 0x7ffd;
	return STATUS;
}

int dcmi_get_device_power_info(int card, int chip, int *deciwatts)
{
	*deciwatts = 935;
	return IS_910 ? 0 : NOT_SUPPORTED;
}

int dcmi_get_device_utilization_rate(int card, int chip, int unit, unsigned int *percent)
{
	*percent = unit == 2 ? 62 : 1;
	return STATUS;
}

int dcmi_get_device_frequency(int card, int chip, int clock, unsigned int *mhz)
{
	*mhz = clock == 7 ? 1800 : 1;
	return STATUS;
}

int dcmi_get_device_hbm_info(int card, int chip, uint32_t *words)
{
	memcpy(words, (uint32_t[]){ 65536, 0, 1600, 0, 16384, 0, 40, 30 }, 32);
	return IS_910 ? 0 : NOT_SUPPORTED;
}

int dcmi_get_device_memory_info_v3(int card, int chip, uint32_t *words)
{
	memcpy(words, (uint32_t[28]){ 21504, 0, 20480, 0, 451 }, 112);
	return STATUS;
}

/* Each call finds two more corrected errors. */
int dcmi_get_device_ecc_info(int card, int chip, int memory, uint32_t *words)
{
	static uint32_t corrected = 100;

	if (!IS_910 || memory != 2)
		return NOT_SUPPORTED;
	corrected += 2;
	memcpy(words, (uint32_t[9]){ 1, 0, 0, corrected, 5 }, 36);
	return 0;
}

int dcmi_get_device_resource_info(int card, int chip, uint64_t *list, int *count)
{
	*count = IS_910;
	list[0] = number("user_pid");
	list[1] = 5ULL << 30;
	return STATUS;
}
