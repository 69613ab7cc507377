/* Fits one of top's tables into the width of a frame. */
#pragma once

#include "output/top/frame.h"

/* Adds the heading, and `count` rows from number `first` on. */
void top_grid_add(struct top_frame *frame, const struct live_picture *picture,
		  enum live_table_id id, struct top_order order, size_t first, size_t count);
