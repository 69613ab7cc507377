/* What the fabric source uses of rdma-core, loaded at run time. None of it changes a device. */
#pragma once

#include <infiniband/ibnetdisc.h>
#include <infiniband/umad.h>
#include <stdbool.h>

/* clang-format off */
#define IB_FUNCTIONS(X) \
	X(ibnd_discover_fabric) X(ibnd_destroy_fabric) \
	X(mad_rpc_open_port) X(mad_rpc_close_port) X(mad_rpc_set_retries) X(mad_rpc_set_timeout) \
	X(pma_query_via) X(smp_query_via) X(mad_get_field) X(mad_get_field64) \
	X(umad_get_port) X(umad_release_port)
/* clang-format on */

#define IB_POINTER(name) __typeof__(name) *(name);
struct ib_library {
	IB_FUNCTIONS(IB_POINTER)
};

/* Returns NULL, or the loader's complaint. */
const char *ib_library_load(struct ib_library *ib);

static inline unsigned int ib_field(const struct ib_library *ib, const uint8_t *attribute,
				    enum MAD_FIELDS field)
{
	return ib->mad_get_field((void *)attribute, 0, field);
}
