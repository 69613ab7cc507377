/* A GPU's values as columns, and as --gpu-fields names them. */
#include "source/gpu/fields.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "model/alloc.h"

#define FIELD(name, how) [GPU_##name] = { COL_##name, GPU_IS_##how },
const struct gpu_field gpu_fields[GPU_VALUE_COUNT] = { GPU_VALUES(FIELD) };

/* As in DCGM's dcgm_fields.h. */
static const struct {
	unsigned long number;
	enum gpu_value value;
} numbers[] = {
	{ 100, GPU_SM_CLOCK_HZ },
	{ 101, GPU_MEMORY_CLOCK_HZ },
	{ 112, GPU_THROTTLE_REASONS },
	{ 150, GPU_TEMPERATURE_C },
	{ 155, GPU_POWER_W },
	{ 200, GPU_PCIE_XMIT_BYTES },
	{ 201, GPU_PCIE_RCV_BYTES },
	{ 203, GPU_UTILIZATION },
	{ 204, GPU_MEMORY_UTILIZATION },
	{ 230, GPU_XID_ERRORS },
	{ 230, GPU_XID },
	{ 250, GPU_MEMORY_TOTAL_BYTES },
	{ 251, GPU_MEMORY_FREE_BYTES },
	{ 252, GPU_MEMORY_USED_BYTES },
	{ 253, GPU_MEMORY_RESERVED_BYTES },
	{ 254, GPU_MEMORY_USED_RATIO },
	{ 310, GPU_ECC_CORRECTED },
	{ 311, GPU_ECC_UNCORRECTED },
	{ 1004, GPU_TENSOR_ACTIVE },
	{ 1006, GPU_FP64_ACTIVE },
	{ 1007, GPU_FP32_ACTIVE },
	{ 1008, GPU_FP16_ACTIVE },
	{ 1009, GPU_PCIE_XMIT_BYTES },
	{ 1010, GPU_PCIE_RCV_BYTES },
	{ 1011, GPU_NVLINK_XMIT_BYTES },
	{ 1012, GPU_NVLINK_RCV_BYTES },
};

static uint64_t by_numbers(const char *word)
{
	char *end;
	unsigned long first = strtoul(word, &end, 10), last = first;
	uint64_t fields = 0;

	if (*end == '-' && isdigit((unsigned char)end[1]))
		last = strtoul(end + 1, &end, 10);
	for (size_t i = 0; i < ARRAY_SIZE(numbers) && !*end; i++)
		if (numbers[i].number >= first && numbers[i].number <= last)
			fields |= GPU_BIT(numbers[i].value);
	return fields;
}

static uint64_t by_name(const char *word)
{
	if (strcmp(word, "all") == 0)
		return GPU_ALL_FIELDS;
	if (strcmp(word, "processes") == 0)
		return GPU_BIT(GPU_PROCESSES);
	for (enum gpu_value value = 0; value < GPU_VALUE_COUNT; value++)
		if (strcmp(word, columns[gpu_fields[value].column].name) == 0)
			return GPU_BIT(value);
	return 0;
}

char *gpu_fields_parse(const char *list, uint64_t *fields)
{
	char *copy = alloc_string(list), *rest = copy, *fault = NULL;

	*fields = 0;
	for (char *word; !fault && (word = strsep(&rest, ","));) {
		uint64_t named = isdigit((unsigned char)*word) ? by_numbers(word) : by_name(word);

		if (!named)
			fault = alloc_printf(
				"'%s' names no field; give fields of the gpu row such as power_w, "
				"processes, all, or DCGM's 100, 101, 112, 150, 155, 200, 201, 203, "
				"204, 230, 250-254, 310, 311, 1004 and 1006-1012",
				word);
		*fields |= named;
	}
	free(copy);
	return fault;
}

uint64_t gpu_fields_needed(uint64_t fields)
{
	if (fields & GPU_BIT(GPU_MEMORY_USED_RATIO))
		fields |= GPU_BIT(GPU_MEMORY_TOTAL_BYTES) | GPU_BIT(GPU_MEMORY_USED_BYTES) |
			  GPU_BIT(GPU_MEMORY_RESERVED_BYTES);
	/* They tell whose job a device serves. */
	return fields | GPU_BIT(GPU_PROCESSES);
}
