/* Watches for numbers that are beyond what the totals can hold, so that a report can warn. */
#pragma once

#include "model/row.h"

struct excess *excess_new(void);
void excess_free(struct excess *excess);
void excess_add(struct excess *excess, const struct row *row);

/* Appends a sentence to the array for each limit that was passed. */
void excess_warn(const struct excess *excess, json_t *warnings);
