/* Allocates and touches 64 MiB on marked lines, in inlined functions. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static volatile size_t size = 64 << 20;
static char *volatile kept;

static void gate(const char *name)
{
	fprintf(stderr, "waiting: %s\n", name);
	getchar();
}

static char *obtain(void)
{
	return malloc(size); /* allocates */
}

static void fill(char *block)
{
	memset(block, 1, size); /* touches */
}

int main(void)
{
	gate("ready");
	kept = obtain(); /* calls */
	fill(kept);
	gate("done");
	return 0;
}
