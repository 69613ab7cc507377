/* Reads the encodings of Intel's mem-loads and AMD's IBS from sysfs. */
#include "source/access/pmu.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model/alloc.h"
#include "target/nodes.h"
#include "target/procfs.h"

/* A fixed period gives each access the same chance, whichever thread makes it. */
#define LOADS_A_SAMPLE 10007
#define OPERATIONS_A_SAMPLE 0x3ffff0 /* IBS wants a multiple of 16 */
/* In cycles. Sysfs says 3, which would sample little but hits in the nearest cache. */
#define MIN_LOAD_LATENCY 30

/* Spreads `value` over the bits that a format such as "config:0-7,32-35" names. */
static bool set_field(const char *pmu, const char *name, uint64_t value, struct perf_code *code)
{
	static const char *const words[] = { "config:", "config1:", "config2:" };
	char *format = procfs_read(NULL, "%s/format/%s", pmu, name);
	uint64_t mask = 0;

	for (size_t i = 0; format && i < ARRAY_SIZE(words); i++) {
		if (strncmp(format, words[i], strlen(words[i])) != 0)
			continue;
		number_list_to_mask(format + strlen(words[i]), &mask, 1);
		code->config[i] &= ~mask;
		for (uint64_t rest = mask; rest; rest &= rest - 1, value >>= 1)
			code->config[i] |= value & 1 ? rest & -rest : 0;
	}
	free(format);
	return mask && !value;
}

/* Takes terms such as "event=0xcd,umask=0x1,ldlat=3" apart. */
static bool set_terms(const char *pmu, char *terms, struct perf_code *code, uint64_t *period)
{
	terms[strcspn(terms, "\n")] = '\0';
	for (char *text; (text = strsep(&terms, ","));) {
		char *name = strsep(&text, "="), *end = NULL;
		uint64_t value = text ? strtoull(text, &end, 0) : 1;

		if (text && (end == text || *end))
			return false;
		if (!strcmp(name, "period"))
			*period = value;
		else if (!set_field(pmu, name, value, code))
			return false;
	}
	return true;
}

static bool describe_loads(const char *pmu, char *terms, struct perf_sampling *sampling)
{
	char *leader = procfs_read(NULL, "%s/events/mem-loads-aux", pmu);
	uint64_t unused;

	sampling->period = LOADS_A_SAMPLE;
	sampling->pebs = true;
	sampling->has_leader = leader;

	bool understood = set_terms(pmu, terms, &sampling->event, &sampling->period) &&
			  (!leader || set_terms(pmu, leader, &sampling->leader, &unused));

	set_field(pmu, "ldlat", MIN_LOAD_LATENCY, &sampling->event);
	free(leader);
	return understood;
}

static void add(struct pmus *pmus, const char *folder, const char *name)
{
	char *pmu = alloc_printf("%s/%s", folder, name);
	char *type = procfs_read(NULL, "%s/type", pmu);
	char *loads = procfs_read(NULL, "%s/events/mem-loads", pmu);
	struct perf_sampling sampling = { .type = type ? (uint32_t)strtoul(type, NULL, 10) : 0 };

	if (type && !strcmp(name, "ibs_op")) {
		sampling.period = OPERATIONS_A_SAMPLE;
		/* Counts operations rather than cycles, where it can. */
		set_field(pmu, "cnt_ctl", 1, &sampling.event);
	} else if (type && loads && !describe_loads(pmu, loads, &sampling)) {
		sampling.period = 0;
		if (!pmus->fault)
			pmus->fault = alloc_printf("%s/events/mem-loads", pmu);
	}
	if (sampling.period)
		*ARRAY_PUSH(pmus->items, pmus->count, pmus->capacity) =
			(struct pmu){ alloc_string(name), procfs_read(NULL, "%s/cpus", pmu),
				      sampling };
	free(loads);
	free(type);
	free(pmu);
}

struct pmus pmus_find(const char *folder)
{
	struct pmus pmus = { 0 };
	struct dirent **names = NULL;
	int count = scandir(folder, &names, NULL, alphasort);

	for (int i = 0; i < count; i++) {
		add(&pmus, folder, names[i]->d_name);
		free(names[i]);
	}
	free(names);
	return pmus;
}

void pmus_clear(struct pmus *pmus)
{
	for (size_t i = 0; i < pmus->count; i++) {
		free(pmus->items[i].name);
		free(pmus->items[i].cpu_list);
	}
	free(pmus->items);
	free(pmus->fault);
	*pmus = (struct pmus){ 0 };
}
