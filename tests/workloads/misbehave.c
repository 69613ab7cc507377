/* Commits the fault that it is given, if asked while confined: misbehave FAULT [confined] */
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "probe/confine.h"

static char *volatile block;
static volatile int number = INT_MAX;

int main(int argc, char **argv)
{
	if (argc < 2 || (argc > 2 && !confine_self()))
		return EXIT_FAILURE;
	for (int i = 0; i < 10; i++) {
		block = malloc(argc);
		if (strcmp(argv[1], "overrun") == 0)
			block[argc] = 0;
		if (strcmp(argv[1], "leak") != 0)
			free(block);
	}
	if (strcmp(argv[1], "overflow") == 0)
		number += argc;
	if (argc > 2)
		_exit(EXIT_SUCCESS);
	return EXIT_SUCCESS;
}
