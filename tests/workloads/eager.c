/*
 * Calls functions at each stage of a program's life, from relocation to destructors, and prints
 * how often. It is linked with a libpart whose constructor does the same.
 */
#include <stdio.h>
#include <stdlib.h>

#include "part.h"
#include "workload.h"

static long calls;

PROBED static void eager_tick(void)
{
	calls++;
}

static void call_both(void)
{
	eager_tick();
	part_work(1);
}

/* The loader runs this while it relocates, before other files can be called. */
__attribute__((used)) static void (*resolve(void))(void)
{
	eager_tick();
	return call_both;
}

static void resolved(void) __attribute__((ifunc("resolve")));

__attribute__((used, section(".preinit_array"))) static void (*const first)(void) = call_both;

__attribute__((constructor)) static void construct(void)
{
	call_both();
}

__attribute__((destructor)) static void destruct(void)
{
	call_both();
	printf("{\"name\":\"eager_tick\",\"calls\":%ld}\n", calls);
	printf("{\"name\":\"part_work\",\"calls\":%ld}\n", part_calls());
}

int main(void)
{
	resolved();
	return atexit(call_both);
}
