/* Spells a row's labels for Prometheus, and remembers those of processes. */
#include "output/prometheus/labels.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "model/alloc.h"
#include "model/table.h"
#include "model/text.h"

#define CUT_MARK_BYTES (sizeof("...12345678") - 1)
#define EVICTION_TRIES 16

struct labelled_process {
	int64_t key;
	int pid;
	UT_hash_handle hh;
	char text[];
};

/* Prometheus keeps the name `job` for the scrape. */
static const struct label process_labels[] = {
	{ "comm", COL_COMM, LABEL_COLUMN },	{ "rank", COL_RANK, LABEL_COLUMN },
	{ "slurm_job", COL_JOB, LABEL_COLUMN }, { "container", COL_CONTAINER, LABEL_COLUMN },
	{ "pod", COL_POD, LABEL_COLUMN },	{ "namespace", COL_POD_NAMESPACE, LABEL_COLUMN },
};

static void append(struct label_text *labels, const char *text, size_t length)
{
	if (labels->length + length >= sizeof(labels->text))
		abort();
	memcpy(labels->text + labels->length, text, length);
	labels->length += length;
	labels->text[labels->length] = '\0';
}

/* The hash keeps long values apart that differ only at their ends. */
static void shorten(char *text)
{
	size_t length = strlen(text), kept = LABEL_VALUE_BYTES - CUT_MARK_BYTES;

	if (length <= LABEL_VALUE_BYTES)
		return;
	while ((text[kept] & 0xc0) == 0x80)
		kept--;
	snprintf(text + kept, CUT_MARK_BYTES + 1, "...%08x", table_hash(text, length));
}

void label_text_add(struct label_text *labels, const char *name, const char *value)
{
	if (!value || !*value)
		return;

	char *safe = text_for_terminal(value);

	shorten(safe);
	append(labels, ",", labels->length > 0);
	append(labels, name, strlen(name));
	append(labels, "=\"", 2);
	for (const char *at = safe; *at; at++) {
		append(labels, "\\", *at == '"' || *at == '\\');
		append(labels, at, 1);
	}
	append(labels, "\"", 1);
	free(safe);
}

static void add_column(struct label_text *text, const struct label *label, const struct row *row)
{
	enum column_id column = label->column;
	char number[24];
	const char *value = number;

	if (!row_has(row, column))
		return;
	if (columns[column].type == TYPE_TEXT)
		value = row_text(row, column);
	else if (columns[column].type == TYPE_BOOLEAN)
		value = row_boolean(row, column) ? "true" : NULL;
	else if (columns[column].type == TYPE_HEX)
		snprintf(number, sizeof(number), "0x%" PRIx64, row_hex(row, column));
	else
		snprintf(number, sizeof(number), "%" PRId64, row_integer(row, column));
	label_text_add(text, label->name, value);
}

/* NVML has eight digits of domain where the kernel has four, and capitals. */
static void add_pci_bus_id(struct label_text *text, const char *name, const char *address)
{
	char *rest, id[32];

	if (!address)
		return;

	unsigned long domain = strtoul(address, &rest, 16);

	snprintf(id, sizeof(id), "%08lX%s", domain, rest);
	for (char *at = id; *at; at++)
		*at = (char)toupper((unsigned char)*at);
	label_text_add(text, name, id);
}

static void move_to_end(struct process_labels *processes, struct labelled_process *process)
{
	if (!process->hh.next)
		return;
	HASH_REMOVE(processes->table, process);
	HASH_ADD(hh, processes->table, key, sizeof(process->key), process);
}

static void forget(struct process_labels *processes, struct labelled_process *process)
{
	HASH_REMOVE(processes->table, process);
	free(process);
}

static void add_process(struct label_text *text, struct process_labels *processes, int64_t key)
{
	struct labelled_process *process;

	HASH_FIND(hh, processes->table, &key, sizeof(key), process);
	if (!process)
		return;
	append(text, ",", text->length && *process->text);
	append(text, process->text, strlen(process->text));
	move_to_end(processes, process);
}

void label_text_of_row(struct label_text *text, const struct label *labels, const struct row *row,
		       struct process_labels *processes)
{
	text->length = 0;
	text->text[0] = '\0';
	for (const struct label *label = labels; label->name; label++) {
		switch (label->form) {
		case LABEL_COLUMN:
			add_column(text, label, row);
			break;
		case LABEL_HOST:
			label_text_add(text, label->name, row->host);
			break;
		case LABEL_PCI_BUS_ID:
			add_pci_bus_id(text, label->name, row_text(row, label->column));
			break;
		case LABEL_PROCESS:
			add_process(text, processes, row_integer(row, label->column));
			break;
		}
	}
}

/* No row tells of a process's end. A quiet one that lives is to outlast a storm of short ones. */
static void make_room(struct process_labels *processes)
{
	if (HASH_COUNT(processes->table) < REMEMBERED_PROCESSES)
		return;
	for (int i = 0; i < EVICTION_TRIES && processes->is_running(processes->table->pid); i++)
		move_to_end(processes, processes->table);
	forget(processes, processes->table);
}

void process_labels_add(struct process_labels *processes, const struct row *row)
{
	int64_t key = row_integer(row, COL_KEY);
	struct label_text text = { 0 };
	struct labelled_process *process;

	for (size_t i = 0; i < ARRAY_SIZE(process_labels); i++)
		add_column(&text, &process_labels[i], row);
	HASH_FIND(hh, processes->table, &key, sizeof(key), process);
	if (process)
		forget(processes, process);
	make_room(processes);
	process = alloc_zeroed(1, sizeof(*process) + text.length + 1);
	process->key = key;
	process->pid = (int)row_integer(row, COL_PID);
	memcpy(process->text, text.text, text.length);
	HASH_ADD(hh, processes->table, key, sizeof(process->key), process);
}

void process_labels_clear(struct process_labels *processes)
{
	while (processes->table)
		forget(processes, processes->table);
}
