/* The host's NUMA nodes. */
#include "target/nodes.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "model/alloc.h"
#include "target/procfs.h"

#define NODE_WORDS 16
#define NODE_FOLDER "/sys/devices/system/node"

static char *first_line(char *text)
{
	if (!text)
		return alloc_string("");
	text[strcspn(text, "\n")] = '\0';
	return text;
}

static uint64_t memory_of(int node)
{
	static const char label[] = "MemTotal:";
	char *text = procfs_read(NULL, NODE_FOLDER "/node%d/meminfo", node);
	const char *total = text ? strstr(text, label) : NULL;
	uint64_t bytes = total ? strtoull(total + strlen(label), NULL, 10) * 1024 : 0;

	free(text);
	return bytes;
}

void nodes_read(struct nodes *nodes)
{
	char *list = procfs_read(NULL, NODE_FOLDER "/online");
	uint64_t online[NODE_WORDS] = { 0 };

	number_list_to_mask(list, online, NODE_WORDS);
	free(list);
	for (int number = 0; number < 64 * NODE_WORDS; number++) {
		if (!(online[number / 64] >> number % 64 & 1))
			continue;
		*ARRAY_PUSH(nodes->items, nodes->count, nodes->capacity) = (struct node){
			.number = number,
			.cpu_list = first_line(
				procfs_read(NULL, NODE_FOLDER "/node%d/cpulist", number)),
			.memory_bytes = memory_of(number),
		};
	}
	if (!nodes->count)
		*ARRAY_PUSH(nodes->items, nodes->count, nodes->capacity) = (struct node){
			.cpu_list = first_line(procfs_read(NULL, "/sys/devices/system/cpu/online")),
			.memory_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)getpagesize(),
		};
}

void nodes_clear(struct nodes *nodes)
{
	for (size_t i = 0; i < nodes->count; i++)
		free(nodes->items[i].cpu_list);
	free(nodes->items);
	*nodes = (struct nodes){ 0 };
}
