/*
 * Reads a running process's memory a page at a time. process_vm_readv() would pin the pages, and
 * so give a forked worker a copy of each.
 */
#include "python/pages.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "model/alloc.h"

#define PAGE_BYTES 4096
#define KEPT_PAGES 509

struct pages {
	int fd;
	uint64_t numbers[KEPT_PAGES]; /* 0 for none */
	uint8_t contents[KEPT_PAGES][PAGE_BYTES];
};

struct pages *pages_new(void)
{
	return alloc_zeroed(1, sizeof(struct pages));
}

void pages_free(struct pages *pages)
{
	free(pages);
}

void pages_reset(struct pages *pages, int memory_fd)
{
	pages->fd = memory_fd;
	memset(pages->numbers, 0, sizeof(pages->numbers));
}

static const uint8_t *page_at(struct pages *pages, uint64_t number)
{
	size_t place = number % KEPT_PAGES;
	uint8_t *content = pages->contents[place];

	if (!number)
		return NULL;
	if (pages->numbers[place] == number)
		return content;

	bool whole =
		pread(pages->fd, content, PAGE_BYTES, (off_t)(number * PAGE_BYTES)) == PAGE_BYTES;

	pages->numbers[place] = whole ? number : 0;
	return whole ? content : NULL;
}

bool pages_read(struct pages *pages, uint64_t address, void *buffer, size_t size)
{
	for (size_t done = 0, part; done < size; done += part) {
		const uint8_t *page = page_at(pages, (address + done) / PAGE_BYTES);
		size_t offset = (address + done) % PAGE_BYTES;

		if (!page)
			return false;
		part = MIN(size - done, PAGE_BYTES - offset);
		memcpy((char *)buffer + done, page + offset, part);
	}
	return true;
}

uint64_t pages_word(struct pages *pages, uint64_t address)
{
	uint64_t word = 0;

	return pages_read(pages, address, &word, sizeof(word)) ? word : 0;
}
