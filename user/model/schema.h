/* The JSON Schema of a recording's line, derived from the kinds. */
#pragma once

#include <jansson.h>

/* Returns a new reference. */
json_t *schema_new(void);
