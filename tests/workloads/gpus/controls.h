/* A test steers a stand-in by files in the current folder, and reads in calls.log what it was
 * asked. */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define STAND_IN_UUID "GPU-00000000-0000-0000-0000-%012u"

/* Whether there is a file WORD.NUMBER. */
static inline bool told(const char *word, unsigned int number)
{
	char path[64];

	snprintf(path, sizeof(path), "%s.%u", word, number);
	return access(path, F_OK) == 0;
}

/* The number in that file, or 0. */
static inline unsigned int told_number(const char *word, unsigned int number)
{
	char path[64];
	unsigned int value = 0;

	snprintf(path, sizeof(path), "%s.%u", word, number);

	FILE *file = fopen(path, "r");

	if (file && fscanf(file, "%u", &value) != 1)
		value = 0;
	if (file)
		fclose(file);
	return value;
}

/* Only where the test has made the file. */
static inline void log_call(const char *function, unsigned int number)
{
	FILE *file = access("calls.log", W_OK) ? NULL : fopen("calls.log", "a");

	if (!file)
		return;
	fprintf(file, "%s %u\n", function, number);
	fclose(file);
}

static inline void hang_while_told(const char *word, unsigned int number)
{
	while (told(word, number))
		usleep(10000);
}

static inline double seconds_by(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}
