/*
 * A stand-in for libdcgm.so.4, whose GPU 5 is the A100 of nvml.c. With a file engine.0 a host
 * engine answers, with watched.0 another client watches the pipes, and with stuck.0 the engine
 * hangs.
 */
#include "controls.h"
#include "source/gpu/dcgm_abi.h"

#define ID 5
#define VERSION_MISMATCH (-12)
#define NOT_WATCHED (-16)
#define NO_CONNECTION (-21)

/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define DECLARE(name, symbol, parameters) int symbol parameters;
DCGM_FUNCTIONS(DECLARE)

static bool watched;

int dcgmInit(void)
{
	return 0;
}

int dcgmConnect_v2(const char *address, struct dcgm_connection *options, uintptr_t *handle)
{
	(void)address;
	*handle = 1;
	if (options->version != 0x02000010 || options->persists)
		return VERSION_MISMATCH;
	return told("engine", 0) ? 0 : NO_CONNECTION;
}

int dcgmDisconnect(uintptr_t handle)
{
	log_call(__func__, handle);
	return 0;
}

int dcgmStartEmbedded(unsigned int mode, uintptr_t *handle)
{
	log_call(__func__, mode);
	*handle = 2;
	return 0;
}

int dcgmGetAllSupportedDevices(uintptr_t handle, unsigned int *ids, int *count)
{
	log_call(__func__, handle);
	ids[0] = ID;
	*count = 1;
	return 0;
}

int dcgmFieldGroupCreate(uintptr_t handle, int count, unsigned short *fields, const char *name,
			 uintptr_t *group)
{
	(void)handle, (void)name;
	for (int i = 0; i < count; i++)
		log_call(__func__, fields[i]);
	*group = 7;
	return 0;
}

int dcgmWatchFields(uintptr_t handle, uintptr_t gpus, uintptr_t group, long long period_us,
		    double age, int samples)
{
	(void)age, (void)samples;
	log_call(__func__, handle);
	watched = gpus == 0x7fffffff && group == 7 && period_us >= 100000;
	return 0;
}

/* Tensor is 0.375, FP64 is blank, FP32 is 0.0625, and FP16 is an hour old. */
int dcgmEntitiesGetLatestValues(uintptr_t handle, struct dcgm_entity *entities,
				unsigned int entity_count, unsigned short *fields,
				unsigned int count, unsigned int flags, struct dcgm_value *values)
{
	(void)handle, (void)entity_count, (void)flags;
	hang_while_told("stuck", 0);
	for (unsigned int i = 0; i < count && entities->id == ID; i++) {
		double seconds = seconds_by(CLOCK_REALTIME) - (fields[i] == 1008 ? 3600 : 0);

		values[i].field = fields[i];
		values[i].type = fields[i] == 54 ? 's' : 'd';
		values[i].time_us = (int64_t)(seconds * 1e6);
		values[i].real = fields[i] == 1004   ? 0.375
				 : fields[i] == 1006 ? 0x1p47 + 2
						     : 0.0625;
		if (fields[i] == 54)
			snprintf(values[i].text, sizeof(values[i].text), STAND_IN_UUID, 1);
		else if (!watched && !told("watched", 0))
			values[i].status = NOT_WATCHED;
	}
	return 0;
}
