/* Writes the packets of Perfetto's TrackEvent format. */
#include "output/perfetto/packets.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "model/alloc.h"
#include "model/text.h"
#include "output/replay.h"

#define SEQ_INCREMENTAL_STATE_CLEARED 1
#define LONGEST_NAME 4096

void label_init(struct label *label, const char *category, const char *name_format, ...)
{
	char name[LONGEST_NAME];
	va_list arguments;

	va_start(arguments, name_format);
	vsnprintf(name, sizeof(name), name_format, arguments);
	va_end(arguments);
	perfetto__track_event__init(&label->event);
	label->event.name = text_for_terminal(name);
	label->category = text_for_terminal(category);
	label->event.categories = &label->category;
	label->event.n_categories = 1;
	label->event.debug_annotations = label->pointers;
}

void label_clear(struct label *label)
{
	for (size_t i = 0; i < label->event.n_debug_annotations; i++)
		free(label->arguments[i].string_value);
	free(label->event.name);
	free(label->category);
}

static Perfetto__DebugAnnotation *add_argument(struct label *label, const char *name)
{
	size_t at = label->event.n_debug_annotations++;

	if (at == MOST_ARGUMENTS)
		abort(); /* a kind has outgrown it; no input can */
	perfetto__debug_annotation__init(&label->arguments[at]);
	label->arguments[at].name = (char *)name;
	label->pointers[at] = &label->arguments[at];
	return label->pointers[at];
}

void label_text(struct label *label, const char *name, const char *text)
{
	if (text)
		add_argument(label, name)->string_value = text_for_terminal(text);
}

void label_integer(struct label *label, const char *name, int64_t value)
{
	Perfetto__DebugAnnotation *argument = add_argument(label, name);

	argument->has_int_value = true;
	argument->int_value = value;
}

void label_start_flow(struct label *label, uint64_t flow)
{
	label->flow = flow;
	label->event.flow_ids = &label->flow;
	label->event.n_flow_ids = 1;
}

void label_end_flow(struct label *label, uint64_t flow)
{
	label->flow = flow;
	label->event.terminating_flow_ids = &label->flow;
	label->event.n_terminating_flow_ids = 1;
}

size_t packet_flow(uint8_t bytes[FLOW_BYTES], uint64_t flow)
{
	Perfetto__TrackEvent event = PERFETTO__TRACK_EVENT__INIT;

	event.flow_ids = &flow;
	event.n_flow_ids = 1;
	return perfetto__track_event__pack(&event, bytes);
}

static void add_field(struct label *label, const struct row *row, enum column_id column)
{
	const char *name = columns[column].name;
	enum column_type type = columns[column].type;
	Perfetto__DebugAnnotation *argument;

	if (type == TYPE_INTEGER) {
		label_integer(label, name, row_integer(row, column));
	} else if (type == TYPE_TEXT) {
		label_text(label, name, row_text(row, column));
	} else if (type == TYPE_REAL) {
		argument = add_argument(label, name);
		argument->has_double_value = true;
		argument->double_value = row_real(row, column);
	} else if (type == TYPE_BOOLEAN) {
		argument = add_argument(label, name);
		argument->has_bool_value = true;
		argument->bool_value = row_boolean(row, column);
	} else {
		add_argument(label, name)->string_value = replay_spell(row, column);
	}
}

static bool is_told(const struct row *row, enum column_id column)
{
	if (row->kind == KIND_DEVICE_EVENT &&
	    (column == COL_NAME || column == COL_LAUNCH_NS || column == COL_DURATION_NS))
		return true;
	if (row->kind == KIND_EVENT &&
	    (column == COL_NAME || column == COL_TID || column == COL_DURATION_NS))
		return true;
	return column == COL_PID || column == COL_KEY || column == COL_START_NS ||
	       column == COL_CATEGORY || column == COL_HISTOGRAM;
}

void label_fields(struct label *label, const struct row *row)
{
	const struct kind *kind = &kinds[row->kind];

	for (size_t i = 0; i < kind->field_count; i++)
		if (row_has(row, kind->fields[i].column) && !is_told(row, kind->fields[i].column))
			add_field(label, row, kind->fields[i].column);
}

/* Traces of one packet each, end to end, are one trace. */
static void put_packet(FILE *out, Perfetto__TracePacket *packet)
{
	Perfetto__Trace trace = PERFETTO__TRACE__INIT;

	packet->has_trusted_packet_sequence_id = true;
	packet->trusted_packet_sequence_id = 1;
	trace.n_packet = 1;
	trace.packet = &packet;

	uint8_t *bytes = alloc_zeroed(perfetto__trace__get_packed_size(&trace), 1);

	fwrite(bytes, 1, perfetto__trace__pack(&trace, bytes), out);
	free(bytes);
}

void packet_begin_trace(FILE *out)
{
	Perfetto__TracePacket packet = PERFETTO__TRACE_PACKET__INIT;

	packet.has_sequence_flags = true;
	packet.sequence_flags = SEQ_INCREMENTAL_STATE_CLEARED;
	put_packet(out, &packet);
}

void packet_track(FILE *out, const struct track_description *track)
{
	Perfetto__TracePacket packet = PERFETTO__TRACE_PACKET__INIT;
	Perfetto__TrackDescriptor descriptor = PERFETTO__TRACK_DESCRIPTOR__INIT;
	Perfetto__CounterDescriptor counter = PERFETTO__COUNTER_DESCRIPTOR__INIT;

	descriptor.has_uuid = true;
	descriptor.uuid = track->uuid;
	descriptor.has_parent_uuid = track->parent_uuid != 0;
	descriptor.parent_uuid = track->parent_uuid;
	descriptor.name = text_for_terminal(track->name);
	descriptor.counter = track->is_counter ? &counter : NULL;
	descriptor.has_child_ordering = !track->is_counter;
	descriptor.child_ordering = PERFETTO__TRACK_DESCRIPTOR__ORDERING__EXPLICIT;
	descriptor.has_sibling_order_rank = true;
	descriptor.sibling_order_rank = track->order;
	descriptor.has_sibling_merge_behavior = !track->is_counter;
	descriptor.sibling_merge_behavior = PERFETTO__TRACK_DESCRIPTOR__MERGING__NONE;
	packet.track_descriptor = &descriptor;
	put_packet(out, &packet);
	free(descriptor.name);
}

/* Two packed messages, end to end, are one with the fields of both. */
static void put_event(FILE *out, uint64_t track, int64_t time_ns, Perfetto__TrackEvent *event,
		      const void *label, size_t size)
{
	Perfetto__TracePacket packet = PERFETTO__TRACE_PACKET__INIT;

	event->has_type = event->has_track_uuid = true;
	event->track_uuid = track;

	uint8_t *bytes = alloc_zeroed(perfetto__track_event__get_packed_size(event) + size, 1);
	size_t length = perfetto__track_event__pack(event, bytes);

	if (size)
		memcpy(bytes + length, label, size);
	packet.has_timestamp = packet.has_track_event = true;
	packet.timestamp = (uint64_t)time_ns;
	packet.track_event = (ProtobufCBinaryData){ length + size, bytes };
	put_packet(out, &packet);
	free(bytes);
}

void packet_counter(FILE *out, uint64_t track, int64_t time_ns, double value)
{
	Perfetto__TrackEvent event = PERFETTO__TRACK_EVENT__INIT;

	event.type = PERFETTO__TRACK_EVENT__TYPE__COUNTER;
	event.has_double_counter_value = true;
	event.double_counter_value = value;
	put_event(out, track, time_ns, &event, NULL, 0);
}

void packet_event(FILE *out, uint64_t track, int64_t time_ns, Perfetto__TrackEvent__Type type,
		  const void *label, size_t size)
{
	Perfetto__TrackEvent event = PERFETTO__TRACK_EVENT__INIT;

	event.type = type;
	put_event(out, track, time_ns, &event, label, size);
}
