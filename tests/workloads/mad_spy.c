/*
 * Preloaded before libibumad. It logs each query to the file "queries", and gives ibsim's agents
 * traits that they lack, for as long as a file of that name lies in the current folder:
 *
 *   narrow   no extended counters
 *   wide     error counters of 64 bits; once "risen" is there too, the nth is n << 33
 *   slow     a query that is dropped takes its whole timeout
 */
#include <dlfcn.h>
#include <endian.h>
#include <infiniband/umad.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(name) *)dlsym(dlopen("libibumad.so.3", RTLD_NOW), #name))

#define PERFORMANCE_CLASS 4
#define CLASS_PORT_INFO 0x01
#define PORT_COUNTERS_EXTENDED 0x1d
#define DATA 64
#define FIRST_WIDE_ERROR (DATA + 72)
#define WIDE_ERRORS 14

static int last_timeout_ms;

static bool is(const char *trait)
{
	return !access(trait, F_OK);
}

static unsigned int attribute_of(const uint8_t *mad)
{
	return mad[16] << 8 | mad[17];
}

int umad_send(int port, int agent, void *umad, int length, int timeout_ms, int retries)
{
	const uint8_t *mad = REAL(umad_get_mad)(umad);
	FILE *log = fopen("queries", "ae");
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	if (log) {
		fprintf(log,
			"{\"s\":%ld.%09ld,\"class\":%u,\"method\":%u,\"attribute\":%u,\"lid\":%u}"
			"\n",
			now.tv_sec, now.tv_nsec, mad[1], mad[3], attribute_of(mad),
			be16toh(((ib_user_mad_t *)umad)->addr.lid));
		fclose(log);
	}
	last_timeout_ms = timeout_ms;
	return REAL(umad_send)(port, agent, umad, length, timeout_ms, retries);
}

int umad_recv(int port, void *umad, int *length, int timeout_ms)
{
	int result = REAL(umad_recv)(port, umad, length, timeout_ms);
	uint8_t *mad = REAL(umad_get_mad)(umad);

	if (result >= 0 && ((ib_user_mad_t *)umad)->status && is("slow"))
		usleep(last_timeout_ms * 1000);
	if (result < 0 || mad[1] != PERFORMANCE_CLASS)
		return result;
	if (attribute_of(mad) == CLASS_PORT_INFO && is("narrow"))
		mad[DATA + 2] &= ~0x06;
	if (attribute_of(mad) == CLASS_PORT_INFO && is("wide"))
		mad[DATA + 7] |= 0x40;
	for (uint64_t i = 0; attribute_of(mad) == PORT_COUNTERS_EXTENDED && i < WIDE_ERRORS; i++) {
		uint64_t value = htobe64(is("risen") ? (i + 1) << 33 : 0);

		memcpy(mad + FIRST_WIDE_ERROR + 8 * i, &value, sizeof(value));
	}
	return result;
}
