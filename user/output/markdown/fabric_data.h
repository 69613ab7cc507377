/* The data behind the fabric's figures, for other tools. */
#pragma once

#include <stdio.h>

#include "analysis/ports.h"

void fabric_ports_csv(FILE *out, const struct ports *ports);
void fabric_series_csv(FILE *out, const struct ports *ports);

/* For Graphviz. A link whose peak is above `hot` is labelled with its load. */
void fabric_dot(FILE *out, const struct ports *ports, double hot);
