/* What tracing needs of this process and this kernel. */
#pragma once

#include <stdbool.h>

/* Prints the first that is missing, with its remedy. */
bool requirements_met(void);
