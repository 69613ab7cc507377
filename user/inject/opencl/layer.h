/*
 * What the parts of the OpenCL layer share. A driver may call back while it holds its own locks, so
 * none of the layer's is ever held across a call to the driver. Nothing here uses malloc, which
 * would show in the job's heap profile.
 */
#pragma once

#include "inject/inject.h"
#include "inject/opencl/abi.h"

/* The next layer, or the loader's inner functions, on which the tracer has no probes. */
extern union opencl_table opencl_next;

/* Answers a clGet...Info query. */
int32_t opencl_answer(const void *answer, size_t answer_size, size_t size, void *value,
		      size_t *size_out);

void opencl_wrap_queues(union opencl_table *table);
void opencl_wrap_kernels(union opencl_table *table);
void opencl_wrap_commands(union opencl_table *table);
void opencl_wrap_events(union opencl_table *table);

/* A copy that lasts, or NULL. */
const char *opencl_kernel_name(cl_kernel kernel);
