/* The summary's device times: kernels, copies, and the words for those of steps and ranges. */
#include <math.h>
#include <stdlib.h>

#include "analysis/words.h"
#include "output/screen.h"
#include "output/sections.h"

#define KERNELS_SHOWN 5
#define COPIES_SHOWN 5
#define NAME_WIDTH 39
#define KERNEL_FIGURES " %9s %8s %5s %7s %7s\n"
#define COPY_FIGURES " %9s %8s %10s %10s\n"

char *section_device_shares(const struct entry *entry, uint64_t count)
{
	uint64_t busy = entry_amount(entry, COL_DEVICE_BUSY_NS);
	uint64_t idle = entry_amount(entry, COL_DEVICE_IDLE_NS);
	uint64_t compute = entry_amount(entry, COL_DEVICE_COMPUTE_NS);
	uint64_t communication = entry_amount(entry, COL_DEVICE_COMMUNICATION_NS);
	uint64_t overlap = entry_amount(entry, COL_DEVICE_OVERLAP_NS);
	char *list = NULL;

	screen_list(&list, "", "busy %s (%s), idle %s", words_duration(busy / count).text,
		    words_share(busy, busy + idle).text, words_duration(idle / count).text);
	if (compute != busy)
		screen_list(&list, ", ", "compute %s", words_duration(compute / count).text);
	if (communication)
		screen_list(&list, ", ", "communication %s, of which %s (%s) overlaps compute",
			    words_duration(communication / count).text,
			    words_duration(overlap / count).text,
			    words_share(overlap, communication).text);
	return list;
}

static void print_kernel(FILE *out, const struct entry *kernel, uint64_t all_ns)
{
	uint64_t calls = entry_amount(kernel, COL_CALLS);

	screen_cell(out, NAME_WIDTH, "  %s", device_kernel_name(kernel));
	fprintf(out, KERNEL_FIGURES, words_count_within(calls, 9).text,
		words_duration(kernel->weight).text, words_share(kernel->weight, all_ns).text,
		calls ? words_duration(kernel->weight / calls).text : "-",
		words_duration(entry_amount(kernel, COL_DEVICE_MAX_NS)).text);
}

static void print_kernels(FILE *out, const struct device_totals *device)
{
	const struct entry **kernels = tally_by_weight(&device->kernels);

	screen_heading(out, NAME_WIDTH, "Kernels, device time", KERNELS_SHOWN,
		       tally_count(&device->kernels));
	fprintf(out, KERNEL_FIGURES, "calls", "total", "share", "mean", "max");
	for (size_t i = 0; i < KERNELS_SHOWN && kernels[i]; i++)
		print_kernel(out, kernels[i], device->kernel_ns);
	free(kernels);
}

static void print_copy(FILE *out, const struct entry *copy)
{
	double rate = device_copy_bytes_per_s(copy);

	screen_cell(out, NAME_WIDTH, "  %s", device_copy_name(copy));
	fprintf(out, COPY_FIGURES, words_count_within(entry_amount(copy, COL_CALLS), 9).text,
		words_duration(copy->weight).text,
		row_has(&copy->row, COL_BYTES) ? words_bytes(entry_amount(copy, COL_BYTES)).text
					       : "-",
		isnan(rate) ? "-" : words_byte_rate(rate).text);
}

static void print_copies(FILE *out, const struct device_totals *device)
{
	const struct entry **copies = tally_by_weight(&device->copies);

	screen_heading(out, NAME_WIDTH, "Copies, device time", COPIES_SHOWN,
		       tally_count(&device->copies));
	fprintf(out, COPY_FIGURES, "calls", "total", "bytes", "rate");
	for (size_t i = 0; i < COPIES_SHOWN && copies[i]; i++)
		print_copy(out, copies[i]);
	free(copies);
}

void section_device_work(FILE *out, const struct totals *totals)
{
	if (totals->device.kernels.entries)
		print_kernels(out, &totals->device);
	if (totals->device.copies.entries)
		print_copies(out, &totals->device);
}
