/* The sections behind html_device_sections(). Each writes nothing without data. */
#pragma once

#include "output/html/page.h"

void html_device_work(struct html_page *page);
void html_collectives(struct html_page *page);
void html_ranks_and_clocks(struct html_page *page);
void html_gpus(struct html_page *page);
void html_node(struct html_page *page);
void html_fabric(struct html_page *page);
