/* Questions to the inspector's child whose results the caller reads itself. */
#pragma once

#include "probe/inspector.h"
#include "probe/inspector_protocol.h"
#include "probe/packet.h"

/* About a place in a file that the child keeps open under `number`. */
struct place_question {
	enum request request;
	uint64_t number, offset;
	void (*read)(struct packet *results, void *answer);
	void *answer;
};

enum place_outcome {
	PLACE_ANSWERED,
	PLACE_FOREIGN, /* the file is no program or library of this machine */
	PLACE_FAILED,  /* whatever has been read is void */
	PLACE_TIMED_OUT,
};

/*
 * Sets `fault`, to free(): after a failure it completes "cannot read FILE: ", and after an answer
 * it is NULL or says which debug file could not be used.
 */
enum place_outcome inspector_ask(struct inspector *inspector, const struct inspected_file *file,
				 const struct place_question *question, char **fault);
