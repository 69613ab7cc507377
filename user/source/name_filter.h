/* The shell patterns of --include, --exclude, --domain and --exclude-domain. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct pattern {
	const char *glob;
	bool includes;
};

struct patterns {
	struct pattern *items;
	size_t count, capacity;
};

struct name_filter {
	struct patterns names, domains;
};

/* The text stays the caller's. */
void patterns_add(struct patterns *patterns, const char *glob, bool includes);
void name_filter_clear(struct name_filter *filter);

/* An unknown name is NULL. So is the domain of what is no marker. An exclusion always wins. */
bool name_filter_passes(const struct name_filter *filter, const char *name, const char *domain);
