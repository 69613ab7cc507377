/* Writes the packets of Perfetto's TrackEvent format. */
#pragma once

#include <stdio.h>

#include "model/row.h"
#include "proto/perfetto.pb-c.h"

#define MOST_ARGUMENTS 96

/* What a slice or an instant shows. Start with label_init(). */
struct label {
	Perfetto__TrackEvent event;
	char *category;
	uint64_t flow;
	Perfetto__DebugAnnotation arguments[MOST_ARGUMENTS], *pointers[MOST_ARGUMENTS];
};

/* Text is copied and made harmless; the names of arguments are borrowed. */
void label_init(struct label *label, const char *category, const char *name_format, ...)
	__attribute__((format(printf, 3, 4)));
void label_clear(struct label *label);
void label_text(struct label *label, const char *name, const char *text);
void label_integer(struct label *label, const char *name, int64_t value);

/* An arrow leads from the label that starts a flow to the later one that ends it. */
void label_start_flow(struct label *label, uint64_t flow);
void label_end_flow(struct label *label, uint64_t flow);

/* Packs what makes a packed label start a flow, when it is appended. Returns its size. */
#define FLOW_BYTES 16
size_t packet_flow(uint8_t bytes[FLOW_BYTES], uint64_t flow);

/* An argument for each field, but for those that the slice's place tells. */
void label_fields(struct label *label, const struct row *row);

struct track_description {
	uint64_t uuid, parent_uuid; /* 0 for no parent */
	const char *name;
	int32_t order; /* among its siblings */
	bool is_counter;
};

void packet_begin_trace(FILE *out);
void packet_track(FILE *out, const struct track_description *track);
void packet_counter(FILE *out, uint64_t track, int64_t time_ns, double value);

/* `label` is a packed TrackEvent of `size` bytes. */
void packet_event(FILE *out, uint64_t track, int64_t time_ns, Perfetto__TrackEvent__Type type,
		  const void *label, size_t size);
