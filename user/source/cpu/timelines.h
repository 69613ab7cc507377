/* Says in which step a process was at a recent moment, and whether that moment is recorded. */
#pragma once

#include "source/trace.h"

#define STEPLESS (-1)
#define UNRECORDED (-2) /* outside the window of steps */

struct stretch {
	int64_t step; /* the number of a step row, or one of the above */
	int64_t until_ns;
};

struct timelines;

struct timelines *timelines_new(const struct trace_settings *settings);
void timelines_free(struct timelines *timelines);

/* Takes a RECORD_STEP or a RECORD_BOUNDARY. */
void timelines_add(struct timelines *timelines, const struct record *record);
void timelines_end(struct timelines *timelines, uint32_t key, int64_t end_ns);
void timelines_forget(struct timelines *timelines, uint32_t key);

/* What holds for the process of that key from `time_ns` on. */
struct stretch timelines_at(const struct timelines *timelines, uint32_t key, int64_t time_ns);

/* Drops the steps that had ended by then. Their time is STEPLESS afterwards. */
void timelines_trim(struct timelines *timelines, int64_t time_ns);
