/* Takes from the calling process all that it does not need for parsing files handed to it. */
#pragma once

#include <stdbool.h>

/* Over the whole life of the process. */
#define CONFINE_CPU_SECONDS 120

/* For a process of one thread. Keeps descriptors 0 to 2. After false, parse nothing. */
bool confine_self(void);
