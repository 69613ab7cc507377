/* The lines behind a region, as a finding tells them. */
#include "analysis/numa/culprits.h"

#include <stdlib.h>

#include "analysis/words.h"
#include "model/alloc.h"

struct telling {
	char **evidence;
	json_t *details;
};

static void tell(struct telling to, const char *verb, const char *member, const struct site *site,
		 bool estimated, const char *remark)
{
	char *label = site_frame_words(site->label), *before = *to.evidence;
	json_t *frame = site_frame_json(site->label);

	*to.evidence =
		alloc_printf("%s %s at %s%s%s.", before, verb, estimated ? "~" : "", label, remark);
	if (estimated)
		json_object_set_new(frame, "site_estimated", json_true());
	json_object_set_new(to.details, member, frame);
	free(before);
	free(label);
}

static void tell_line(struct telling to, const char *verb, const char *member,
		      const struct region_lines *lines, bool by_remote)
{
	struct region_lines ranked = region_lines_ranked(lines, by_remote);
	const struct region_line *line = ranked.items;

	/* A lesser line is no culprit where the greatest has no site. */
	if (ranked.count && site_of(line->ref)) {
		char *threads = region_line_threads(line);
		struct words share = words_share(by_remote ? line->remote : line->amount,
						 by_remote ? line->amount : ranked.amount);
		char *remark =
			alloc_printf("%s%s (%s %s)", threads ? " by " : "", threads ? threads : "",
				     share.text, by_remote ? "remote" : "of it");

		tell(to, verb, member, site_of(line->ref), line->estimated, remark);
		free(remark);
		free(threads);
	}
	region_lines_clear(&ranked);
}

void culprits_tell(const struct totals *totals, const struct region_total *region, bool by_remote,
		   char **evidence, json_t *details)
{
	const struct site *site = site_table_find(totals->sites, &region->entry.row);
	struct telling to = { evidence, details };

	if (site)
		tell(to, "Allocated", "allocated_at", site,
		     row_boolean(&region->entry.row, COL_SITE_ESTIMATED), "");
	tell_line(to, "First touched", "touched_at", &region->touches, by_remote);
}

void culprits_tell_access(const struct region_total *region, char **evidence, json_t *details)
{
	tell_line((struct telling){ evidence, details }, "Used", "accessed_at", &region->accesses,
		  true);
}
