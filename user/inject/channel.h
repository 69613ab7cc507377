/* What the files behind inject.h share. */
#pragma once

#include "inject/inject.h"
#include "inject/layout.h"

/* The process's own channel, made if need be; or NULL. */
struct channel_memory *channel_get(void);

/* These never block, and may change errno. Whether the tracer has the descriptor in its queue. */
bool tracer_hand_over(uint64_t token, int fd);
/* Also true of one that is stopped. */
bool tracer_is_alive(uint64_t token);
