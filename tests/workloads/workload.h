/*
 * What all workloads share: gates, clocks and plain memory.
 *
 * A workload prints what it knows about itself on stdout, as JSON Lines. Nothing here allocates,
 * so a workload's mapping calls and page faults are those in its own source.
 */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>
#include <time.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KIB (1UL << 10)
#define MIB (1UL << 20)
#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

/* For a function that is probed: every call in the source must enter it under its own name. */
#ifdef __clang__
#define PROBED __attribute__((noinline, optnone))
#else
#define PROBED __attribute__((noipa))
#endif

/* Ends the workload where the scenario it stands for could not be played. */
#define REQUIRE(condition) ((condition) ? (void)0 : give_up(__FILE__, __LINE__, #condition))
__attribute__((noreturn)) void give_up(const char *file, int line, const char *condition);

/* Prints "waiting: NAME" on stderr. */
void announce(const char *name);
/* Announces, then waits for a line on stdin. Returns false at its end, which opens every gate. */
bool gate(const char *name);
/* Whether a gate would open at once. */
bool gate_is_open(void);

size_t page_size(void);
/* What one entry of the page tables' second level maps. */
size_t huge_page_size(void);
uint64_t clock_ns(clockid_t clock);
void sleep_us(long microseconds);
long number(const char *text);

/* An address, aligned for huge pages, that this process has not used and never gets again. */
char *fresh_address(void);
/* Maps readable and writable memory without huge pages, at `address` unless that is NULL. */
char *map_small(char *address, size_t bytes, int flags, int fd);
char *map_private(size_t bytes);
void write_pages(char *start, size_t bytes);
void read_pages(const char *start, size_t bytes);
/* Writes each page once, never two neighbours in a row. The page count is a power of two. */
void write_scattered(char *start, size_t bytes);

pthread_t start_thread(void *(*function)(void *), void *argument);
void join_thread(pthread_t thread);
pid_t fork_child(void);
void reap_child(pid_t child);

#ifdef __cplusplus
}
#endif
