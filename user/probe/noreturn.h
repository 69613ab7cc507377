/* Tells which calls never return. */
#pragma once

#include "probe/code_map.h"

struct noreturn;

struct noreturn *noreturn_new(struct code_map *map);
void noreturn_free(struct noreturn *noreturn);
/* False in doubt. */
bool noreturn_call(struct noreturn *noreturn, const struct instruction *call);
