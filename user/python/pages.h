/* Reads a running process's memory a page at a time, and keeps the pages until told otherwise. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct pages;

struct pages *pages_new(void);
void pages_free(struct pages *pages);

/* Forgets all that was read, and turns to this /proc/PID/mem. */
void pages_reset(struct pages *pages, int memory_fd);

bool pages_read(struct pages *pages, uint64_t address, void *buffer, size_t size);
/* 0 where it cannot be read. */
uint64_t pages_word(struct pages *pages, uint64_t address);
