/* The summary's calls: mappings, launches and ioctls. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include "analysis/durations.h"
#include "analysis/words.h"
#include "output/screen.h"
#include "output/sections.h"

#define LAUNCHES_SHOWN 3
#define LAUNCH_WIDTH 56
#define HOST_TIME_WIDTH 14
#define IOCTLS_SHOWN 4
#define IOCTL_WIDTH 37
#define IOCTL_FIGURES " %9s %6s %8s %8s %7s\n"

static void print_mappings(FILE *out, const struct totals *totals)
{
	const struct entry **mappings = tally_by_weight(&totals->mappings);
	char *list = NULL;

	for (const struct entry **mapping = mappings; *mapping; mapping++) {
		uint64_t errors = entry_amount(*mapping, COL_ERRORS);

		screen_list(&list, ", ", "%s %s (%s",
			    words_count(entry_amount(*mapping, COL_CALLS)).text,
			    row_text(&(*mapping)->row, COL_OP),
			    words_bytes(entry_amount(*mapping, COL_BYTES)).text);
		if (errors)
			screen_list(&list, ", ", "%s failed", words_count(errors).text);
		screen_list(&list, "", ")");
	}
	screen_paragraph(out, "Mappings", SECTION_INDENT, "%s", list);
	free(list);
	free(mappings);
}

static void print_launches(FILE *out, const struct totals *totals)
{
	const struct entry **launches = tally_by_weight(&totals->launches);
	size_t count = tally_count(&totals->launches);
	bool is_estimate = false;

	for (size_t i = 0; i < count; i++)
		is_estimate |= row_boolean(&launches[i]->row, COL_ESTIMATED);
	for (size_t i = 0; i < count && i < LAUNCHES_SHOWN; i++) {
		const char *name = row_text(&launches[i]->row, COL_NAME);

		if (!name)
			name = row_has(&launches[i]->row, COL_API)
				       ? row_text(&launches[i]->row, COL_API)
				       : "(other)";
		fprintf(out, "%-*s", SECTION_INDENT, i ? "" : "Launches");
		if (row_has(&launches[i]->row, COL_HOST_TOTAL_NS)) {
			screen_cell(out, LAUNCH_WIDTH - HOST_TIME_WIDTH, "%s", name);
			fprintf(out, "%*s host", HOST_TIME_WIDTH - 5,
				words_scaled(launches[i], words_duration(entry_amount(
								  launches[i], COL_HOST_TOTAL_NS)))
					.text);
		} else {
			screen_cell(out, LAUNCH_WIDTH, "%s", name);
		}
		fprintf(out, " %13s\n",
			words_scaled(launches[i], words_count_within(launches[i]->weight, 12))
				.text);
	}
	if (count > LAUNCHES_SHOWN)
		screen_paragraph(out, "", SECTION_INDENT, "%s calls of %zu functions in all",
				 words_about(is_estimate, words_count(totals->launch_calls)).text,
				 count);

	const char *why = totals_why_no_device_times(totals);

	if (why)
		screen_paragraph(out, "", SECTION_INDENT, "no device times: %s", why);
	free(launches);
}

void section_calls(FILE *out, const struct totals *totals)
{
	if (totals->mappings.entries || totals->launches.entries)
		fputc('\n', out);
	if (totals->mappings.entries)
		print_mappings(out, totals);
	print_launches(out, totals);
}

/* The command comes first, since it says more than the device where the cell is cut short. */
static void print_command(FILE *out, const struct row *row)
{
	const char *name = row_text(row, COL_NAME), *device = row_text(row, COL_DEVICE);

	if (!device)
		device = "";
	else if (!strncmp(device, "/dev/", strlen("/dev/")))
		device = isdigit((unsigned char)strrchr(device, '/')[1]) ? device + strlen("/dev/")
									 : strrchr(device, '/') + 1;
	if (name)
		screen_cell(out, IOCTL_WIDTH, "  %s %s", name, device);
	else if (row_has(row, COL_CMD))
		screen_cell(out, IOCTL_WIDTH, "  0x%" PRIx64 " %s", row_hex(row, COL_CMD), device);
	else
		screen_cell(out, IOCTL_WIDTH, "  (other) %s", device);
}

static void print_ioctl(FILE *out, const struct entry *ioctl)
{
	struct percentiles percentiles = percentiles_of_calls(ioctl);

	print_command(out, &ioctl->row);
	fprintf(out, IOCTL_FIGURES, words_count_within(entry_amount(ioctl, COL_CALLS), 9).text,
		words_count_within(entry_amount(ioctl, COL_ERRORS), 6).text,
		words_about(true, words_duration(percentiles.p50_ns)).text,
		words_about(true, words_duration(percentiles.p99_ns)).text,
		words_duration(percentiles.max_ns).text);
}

void section_ioctls(FILE *out, const struct totals *totals)
{
	size_t count = tally_count(&totals->ioctls);

	if (!count)
		return;

	const struct entry **ioctls = tally_by_weight(&totals->ioctls);

	screen_heading(out, IOCTL_WIDTH, count > IOCTLS_SHOWN ? "Ioctls by time" : "Ioctls",
		       IOCTLS_SHOWN, count);
	fprintf(out, IOCTL_FIGURES, "calls", "errors", "p50", "p99", "max");
	for (size_t i = 0; i < count && i < IOCTLS_SHOWN; i++)
		print_ioctl(out, ioctls[i]);
	free(ioctls);
}
