/* Spells a row's labels for Prometheus, and remembers those of processes. */
#pragma once

#include "output/prometheus/table.h"

#define LABEL_VALUE_BYTES 128
#define REMEMBERED_PROCESSES 8192

/* The inside of a series' braces. It has room for 14 labels of which every byte is escaped. */
struct label_text {
	char text[4096];
	size_t length;
};

/* Start from zeroes, but for the function. */
struct process_labels {
	struct labelled_process *table; /* the one that was used longest ago is first */
	bool (*is_running)(int pid);
};

/* Takes any bytes. An empty value is the same to Prometheus as none, and is left out. */
void label_text_add(struct label_text *labels, const char *name, const char *value);

void label_text_of_row(struct label_text *text, const struct label *labels, const struct row *row,
		       struct process_labels *processes);

/* Takes a `process` row. */
void process_labels_add(struct process_labels *processes, const struct row *row);
void process_labels_clear(struct process_labels *processes);
