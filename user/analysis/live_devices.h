/* The latest readings of GPUs and ports, for the live picture. */
#pragma once

#include "analysis/live.h"

struct live_device;

/* `*devices` starts as NULL. The row is a gpu or a port. */
void live_devices_add(struct live_device **devices, const struct row *row);

/* Adds them to a picture that has its time and interval, and forgets those long silent. */
void live_devices_turn(struct live_device **devices, struct live_picture *picture);
void live_devices_clear(struct live_device **devices);
