/* Tells the user's own code from that of allocators, runtimes and installed libraries. */
#pragma once

#include "stack/frame.h"

/* The innermost frame of the user's own, or the nearest thing to it. There is at least one. */
size_t own_frame(const struct frames *frames);

/* How many frames at the top only led to the in-process library's sample; never all. */
size_t sampler_frames(const struct frames *frames);
