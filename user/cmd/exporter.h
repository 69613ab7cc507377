/* The daemon's /metrics: what its rows add up to, and its own cost. */
#pragma once

#include "cmd/listen_address.h"
#include "cmd/loop.h"
#include "model/row.h"

struct exporter;

/* Prints the URL, or else the cause and returns NULL. The other functions accept NULL. */
struct exporter *exporter_open(struct listen_address address, struct loop *loop);
void exporter_close(struct exporter *exporter);

void exporter_put(struct exporter *exporter, const struct row *row);
void exporter_end_interval(struct exporter *exporter);
