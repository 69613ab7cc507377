/* A second check on a return address that was read from a job's stack. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Whether the bytes before that offset of the file are a call instruction. */
bool return_site_is_plausible(int fd, uint64_t offset);
