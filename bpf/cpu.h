/* The cpu source's journal entries. */
#pragma once

#include "bpf/tracker.h"

/* An entry of UNIT_CPU_SAMPLES is one sample: `small` is its stack's ticket, `first` its time. */
#define SAMPLE_IN_KERNEL 0x1

/*
 * An entry of UNIT_WAITS is a sleep, or the piece of one that a sweep cut off: `small` is its
 * stack's ticket, and it lasted from `first` to `second`.
 */
#define SLEEP_UNINTERRUPTIBLE 0x1
#define SLEEP_BEGAN_EARLIER 0x2
#define SLEEP_GOES_ON 0x4
