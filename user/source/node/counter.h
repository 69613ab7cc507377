/* Turns readings of a device's counter into increases, and never into a spike or a false zero. */
#pragma once

#include "model/row.h"

struct counter_shape {
	unsigned int bits;
	bool saturates; /* it sticks at its largest value rather than wrapping */
	/*
	 * The most that it can rise in a second; 0 where that is unknown. A fall is a wrap only if
	 * this allows it, and else a reset. A rise beyond it is no reading.
	 */
	double most_a_second;
};

#define COUNTER_64 ((struct counter_shape){ .bits = 64 })

/* Start from zeroes. */
struct counter {
	uint64_t value;
	int64_t time_ns;
	bool known;
};

enum counter_change {
	COUNTER_ROSE,	   /* by 0 or more */
	COUNTER_FIRST,	   /* there is no earlier reading */
	COUNTER_RESET,	   /* or it jumped, or may have wrapped more than once */
	COUNTER_SATURATED, /* the increase is unknown */
};

/* Takes a reading. `increase` is set only with COUNTER_ROSE. */
enum counter_change counter_advance(struct counter *counter, struct counter_shape shape,
				    uint64_t value, int64_t time_ns, uint64_t *increase);

/* It could not be read. The next reading starts anew, so that no row covers two intervals. */
void counter_lose(struct counter *counter);

/* counter_advance(), and with COUNTER_ROSE sets the column to the increase times `scale`. */
enum counter_change counter_to_row(struct counter *counter, struct counter_shape shape,
				   uint64_t value, int64_t time_ns, struct row *row,
				   enum column_id column, uint64_t scale);
