/* NUMA nodes as a workload sees them: which exist, how to use one, and where a page lies. */
#pragma once

#include <stddef.h>

#define MAX_NODES 64

struct node_list {
	int count;
	int node[MAX_NODES];
};

/* The nodes that this process may run on, and those that it may allocate from. */
struct node_list nodes_with_cpus(void);
struct node_list nodes_with_memory(void);

/* Pins the calling thread to one CPU of a node from nodes_with_cpus(), or lets it go again. */
void run_on_node(int node);
void run_anywhere(void);

void bind_thread_memory(int node);
void bind_range(char *start, size_t bytes, int node);
void interleave_range(char *start, size_t bytes);
void migrate_range(char *start, size_t bytes, int node);

/* Asks move_pages for the bytes on each node, and returns their sum. */
size_t locate_range(char *start, size_t bytes, size_t on_node[MAX_NODES]);
