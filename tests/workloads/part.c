/*
 * A library for the tests to copy, strip, hide and overwrite. Each call of part_work makes one of
 * part_inner, which only a symbol table or a debug file names.
 */
#include "part.h"

#include "workload.h"

static long calls;

#ifdef SECOND_EDITION
/* Long instructions where the first edition has its functions: a stale probe lands inside one. */
PROBED static unsigned long scramble(unsigned long value)
{
#pragma GCC unroll 32
	for (unsigned long i = 1; i <= 32; i++)
		value = (value ^ i * 0x9e3779b97f4a7c15UL) * 3;
	return value;
}
#else
#define scramble(value) (value)
#endif

PROBED static unsigned long part_inner(unsigned long value)
{
	calls++;
	return scramble(value) * 6364136223846793005UL + 1;
}

PROBED unsigned long part_work(unsigned long value)
{
	return part_inner(value) ^ value >> 9;
}

unsigned long part_alias(unsigned long value) __attribute__((alias("part_work")));

unsigned long part_apply(unsigned long (*function)(unsigned long), unsigned long value)
{
	return function(value) + 1;
}

long part_calls(void)
{
	return calls;
}

#ifdef EAGER
__attribute__((constructor)) static void call_early(void)
{
	part_work(1);
}
#endif
