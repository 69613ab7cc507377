/* Reads what PyTorch's ProcessGroupGloo knows of a group, taking only what can be checked. */
#pragma once

#include "runtime/subject.h"

#define MAX_CONTEXTS 16

/* Words of the object that the probe reads, to show that it is still the same one later. */
#define WITNESS_OFFSET 16
#define WITNESS_WORDS 6

struct gloo_backend {
	const char *identity, *name; /* NULL where unknown */
	int32_t rank, size;

	/* All that could be one of its gloo contexts; a call on one of them proves it. */
	uint64_t contexts[MAX_CONTEXTS];
	size_t context_count;
};

bool gloo_backend_read(struct subject *subject, uint64_t address,
		       const uint64_t witness[WITNESS_WORDS], struct gloo_backend *backend);
