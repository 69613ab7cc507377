/* A set of numbers. An empty one is NULL. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct number_set;

bool number_set_has(const struct number_set *set, uint64_t number);
void number_set_put(struct number_set **set, uint64_t number, bool is_member);
void number_set_clear(struct number_set **set);
