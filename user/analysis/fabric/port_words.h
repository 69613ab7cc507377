/* The ports' figures as people read them, and as JSON. */
#pragma once

#include "analysis/ports.h"
#include "analysis/words.h"

struct words words_utilization(double share);	   /* 93%, or - for NAN */
struct words words_link_rate(int64_t bytes_per_s); /* 200 Gb/s, or - for 0 */

/* Appends to `*text`, which is to free() and starts as NULL, with `separator` between items. */
void words_append(char **text, const char *separator, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* Text to free(), or NULL: "symbol_errors 3, link_downed 1", and which of them are stuck. */
char *words_port_errors(const struct port_total *port);

/* What tells a port from others: name, device, port, and what is known of guid, host and lid. */
json_t *port_identity(const struct port_total *port);

/* Its identities, times and figures. */
json_t *hot_spot_details(const struct hot_spot *spot);
