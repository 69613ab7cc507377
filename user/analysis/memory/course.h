/* A process's trends as the rules read them: over a window of time, and by source line. */
#pragma once

#include "analysis/findings.h"
#include "analysis/memory/memory_trends.h"
#include "analysis/sentences.h"

#define LEAST_STEPS 8
#define QUARTERS 4

struct curve {
	double amounts[SPAN_COUNT];
};

struct course {
	const struct process_trend *process;
	double starts[SPAN_COUNT], ends[SPAN_COUNT]; /* NAN for a span without an interval */
	double begin_ns, end_ns;		     /* of its steps, or without any of its rows */
	double from_ns, to_ns;			     /* the same, less warm-up and tear-down */
	double mark_ns[SPAN_COUNT + 1], mark_steps[SPAN_COUNT + 1];
	size_t mark_count;
	bool has_steps;	   /* enough to speak of "every step" */
	bool shows_trends; /* that window has enough intervals */
};

struct quarters {
	double parts[QUARTERS], sum, least;
};

/* All stacks of one line in one process. */
struct line_trend {
	const struct site *site; /* one of them */
	struct curve touched, live, tiny;
	double tiny_bytes;
	bool heap_estimated, site_estimated;
};

struct course course_of(const struct process_trend *process);
struct curve course_curve(const struct course *course, const struct spans *sums);
struct curve course_changes(const struct course *course, const struct spans *levels);

/* A span's amount is taken to be spread evenly over its time. */
double course_between(const struct course *course, const struct curve *curve, double from_ns,
		      double to_ns);
struct quarters course_quarters(const struct course *course, const struct curve *curve);

/* The steps within the window, with fractions; its time for a job without steps. */
double course_steps(const struct course *course);

/* An array to free(), in an order that depends only on the lines. */
struct line_trend *course_lines(const struct totals *totals, const struct course *course,
				size_t *count);

bool is_of_process(const struct entry *entry, const struct process_trend *process);

/* An estimate of the kernel's time for faulting in, zeroing and freeing that many of its bytes. */
double fault_cost_ns(const struct totals *totals, const struct process_trend *process,
		     double bytes);

/* The nearest amount that words and JSON can hold. */
uint64_t whole(double amount);

/* Starts a finding's details with the process's host and PID. */
json_t *process_details(const struct process_trend *process);
void detail_amount(json_t *details, const char *name, double amount);
void detail_line(json_t *details, const char *name, const struct site *site, bool estimated);

void sentence_on_others(char **text, size_t others);
