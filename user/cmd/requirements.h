/* What tracing needs of this process and this kernel. */
#pragma once

#include <stdbool.h>

/* Prints the first that is missing, with its remedy. */
bool requirements_met(void);

/* Each returns the cause and the remedy, or NULL. The first covers all requirements. */
const char *requirements_lacking(void);
const char *requirements_lacking_btf(void);
const char *requirements_lacking_procfs(void);

bool requirements_has_capability(int capability);
