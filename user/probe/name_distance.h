/* Judges how likely it is that someone who wrote one function name meant another. */
#pragma once

#include <limits.h>

#define NAME_FAR UINT_MAX

/* 0 for equal names, more for less likely slips, NAME_FAR for a name not worth offering. */
unsigned int name_distance(const char *written, const char *name);
