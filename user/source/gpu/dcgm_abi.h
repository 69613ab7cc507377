/* The part of DCGM's ABI that is used, as in dcgm_agent.h and dcgm_structs.h of versions 3 and 4.
 */
#pragma once

#include <stdint.h>

#define DCGM_VERSION(type, number) ((unsigned int)sizeof(type) | (number) << 24)
#define DCGM_MAX_DEVICES 32
#define DCGM_ALL_GPUS 0x7fffffff
#define DCGM_ENTITY_GPU 1
#define DCGM_MODE_AUTO 1
#define DCGM_LIVE_DATA 1
#define DCGM_FIELD_UUID 54

struct dcgm_connection {
	unsigned int version; /* 2 */
	unsigned int persists, timeout_ms, is_unix_socket;
};

struct dcgm_entity {
	unsigned int group, id;
};

struct dcgm_value {
	unsigned int version; /* 2 */
	struct dcgm_entity entity;
	unsigned short field, type; /* 'd' or 's' */
	int status;
	unsigned int unused;
	int64_t time_us; /* by the wall clock */
	union {
		double real; /* 2^47 and above are blanks */
		char text[4096];
	};
};

_Static_assert(sizeof(struct dcgm_value) == 4128, "as dcgmFieldValue_v2");

/* X(name here, symbol, parameters). All return 0 or a negative status. */
/* clang-format off */
#define DCGM_FUNCTIONS(X) \
	X(init, dcgmInit, (void)) \
	X(connect, dcgmConnect_v2, (const char *, struct dcgm_connection *, uintptr_t *)) \
	X(disconnect, dcgmDisconnect, (uintptr_t)) \
	X(embed, dcgmStartEmbedded, (unsigned int, uintptr_t *)) \
	X(devices, dcgmGetAllSupportedDevices, (uintptr_t, unsigned int *, int *)) \
	X(group, dcgmFieldGroupCreate, (uintptr_t, int, unsigned short *, const char *, uintptr_t *)) \
	X(watch, dcgmWatchFields, (uintptr_t, uintptr_t, uintptr_t, long long, double, int)) \
	X(latest, dcgmEntitiesGetLatestValues, (uintptr_t, struct dcgm_entity *, unsigned int, unsigned short *, unsigned int, unsigned int, struct dcgm_value *))
/* clang-format on */
