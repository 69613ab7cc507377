/* Pipe activity from DCGM, for GPUs without GPM. */
#pragma once

#include "source/gpu/vendor.h"

struct dcgm;

/* Loads nothing yet. */
struct dcgm *dcgm_new(const struct gpu_request *request);

/*
 * Sets what DCGM knows of that GPU, or else a remark.
 * Any thread may call it, and it returns soon even if DCGM hangs.
 */
void dcgm_read(struct dcgm *dcgm, const char *uuid, struct gpu_reading *reading);
