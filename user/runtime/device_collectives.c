/* Reads the arguments that all of NCCL's and HCCL's collectives have. */
#include "runtime/device_collectives.h"

void decode_queued(struct subject *subject, const struct arguments *arguments, struct call *call,
		   const char *runtime, const struct element_type *types, size_t type_count)
{
	const uint64_t *values = arguments->values;
	uint64_t type = values[QUEUED_TYPE];
	int64_t bytes;

	if (values[QUEUED_COMM])
		call->group = subject_group(subject, runtime, values[QUEUED_COMM]);
	call->point_to_point = arguments->function->detail == QUEUED_BETWEEN_TWO;
	call->has_stream = argument_known(arguments, QUEUED_STREAM);
	call->stream = values[QUEUED_STREAM];
	if (argument_known(arguments, QUEUED_PEER))
		call->peer = (int32_t)values[QUEUED_PEER];
	if (!argument_known(arguments, QUEUED_TYPE))
		return;
	if (type >= type_count || !types[type].name) {
		subject_note(subject,
			     subject_printf(subject,
					    "%s has a data type that is unknown; calls with it "
					    "lack bytes",
					    runtime));
		return;
	}
	call->datatype = types[type].name;
	if (argument_known(arguments, QUEUED_COUNT) &&
	    !__builtin_mul_overflow(values[QUEUED_COUNT], types[type].bytes, &bytes))
		call->bytes = bytes;
}
