/* The HTML report's parts on the job as a whole: its head, its findings and its steps. */
#pragma once

#include "analysis/findings.h"
#include "output/html/page.h"
#include "output/html/step_grid.h"

/* Parts of a step that add up to it. The last is the rest. */
struct step_split {
	const char *name;
	size_t count;
	struct {
		enum column_id column;
		const char *name;
	} parts[CHART_COLORS];
};

#define STEP_SPLITS 3
extern const struct step_split step_splits[STEP_SPLITS];

/*
 * A step's counter as a split needs it. Device times overlap in a row; here compute and
 * communication lack their overlap, and busy is what all three leave: copies and fills.
 */
int64_t html_step_part(const struct cluster_step *step, enum column_id column);

/* Both return text to free(). */
char *html_job_name(const struct totals *totals);
char *html_rank_name(const struct cluster_rank *rank);

void html_header(struct html_page *page, const struct findings *findings);

/* After the other sections, to which it links; it is put before them. */
void html_findings(struct html_page *page, const struct findings *findings,
		   const struct step_grid *grid);

/* The aligned number of the step that a finding is about, or CLUSTER_UNKNOWN. */
int64_t html_finding_step(const struct finding *finding);

bool html_is_forward_inferred(const struct totals *totals);

void html_steps(struct html_page *page, const struct step_grid *grid);

/* The kept steps, as steps.js reads them. */
json_t *html_step_data(const struct totals *totals, const struct step_grid *grid);
