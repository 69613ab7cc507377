/* A GPU's values as columns, and as --gpu-fields names them. */
#pragma once

#include "model/kinds.h"
#include "source/gpu/vendor.h"

#define GPU_ALL_FIELDS (GPU_BIT(GPU_PROCESSES + 1) - 1)

enum gpu_field_type {
	GPU_IS_LEVEL,
	GPU_IS_COUNT,
	GPU_IS_TEXT,
};

struct gpu_field {
	enum column_id column;
	enum gpu_field_type type;
};

extern const struct gpu_field gpu_fields[GPU_VALUE_COUNT];

/* Sets GPU_BIT()s. Returns NULL, or what is wrong as text to free(). */
char *gpu_fields_parse(const char *list, uint64_t *fields);

/* What must be read to give these fields. */
uint64_t gpu_fields_needed(uint64_t fields);
