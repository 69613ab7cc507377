/* The HTML report's frame: its policy, style, navigation and script, around the sections. */
#include "output/html/report.h"

#include <stdlib.h>

#include "model/alloc.h"
#include "output/html/job.h"

/* The build joins the folder's files, and takes the digests by which the policy admits them. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define EMBED(name, file)         \
	extern const char name[]; \
	__asm__(".pushsection .rodata\n" #name ": .incbin \"" file "\"\n.byte 0\n.popsection")
/* NOLINTEND(bugprone-macro-parentheses) */

EMBED(html_style, "all.css");
EMBED(html_style_digest, "all.css.sha256");
EMBED(html_script, "all.js");
EMBED(html_script_digest, "all.js.sha256");

static void write_head(struct html_page *page)
{
	char *name = html_job_name(page->totals);

	fprintf(page->out,
		"<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
		"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
		"style-src 'sha256-%s'; script-src 'sha256-%s'; img-src data:; base-uri 'none'; "
		"form-action 'none'; require-trusted-types-for 'script'\">\n"
		"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
		"<link rel=\"icon\" href=\"data:,\">\n<title>",
		html_style_digest, html_script_digest);
	html_text(page, "%s · stepscope", name);
	free(name);
	fprintf(page->out, "</title>\n<style>%s</style>\n</head>\n<body>\n", html_style);
}

static void write_navigation(struct html_page *page)
{
	fputs("<nav aria-label=\"Sections\"><a class=\"brand\" href=\"#top\">stepscope</a>\n"
	      "<a href=\"#findings\">Findings</a>\n",
	      page->out);
	for (size_t i = 0; i < page->section_count; i++)
		fprintf(page->out, "<a href=\"#%s\">%s</a>\n", page->sections[i].id,
			page->sections[i].title);
	fputs("</nav>\n", page->out);
}

static void fill_grid(struct step_grid *grid, const struct totals *totals,
		      const struct findings *findings)
{
	int64_t *wanted = alloc_zeroed(findings->count + 1, sizeof(*wanted));
	size_t count = 0;

	for (size_t i = 0; i < findings->count; i++)
		if (html_finding_step(&findings->items[i]) != CLUSTER_UNKNOWN)
			wanted[count++] = html_finding_step(&findings->items[i]);
	step_grid_fill(grid, totals->cluster, wanted, count);
	free(wanted);
}

/* The sections are written first, for the navigation and the findings to link to. */
bool html_report(FILE *out, const struct totals *totals, const struct findings *findings,
		 const struct hot_files *sources)
{
	char *sections = NULL;
	size_t length;
	struct html_page page = { open_memstream(&sections, &length), totals, .sources = sources };
	struct step_grid grid;

	if (!page.out)
		return false;

	fill_grid(&grid, totals, findings);
	html_steps(&page, &grid);
	html_memory_sections(&page);
	html_device_sections(&page);
	html_caveats(&page);
	fputs(page.section_count ? "</section>\n" : "", page.out);

	bool is_whole = !fclose(page.out);

	page.out = out;
	write_head(&page);
	write_navigation(&page);
	fputs("<main>\n", out);
	html_header(&page, findings);
	html_findings(&page, findings, &grid);
	if (is_whole)
		fwrite(sections, 1, length, out);
	fprintf(out,
		"<footer class=\"note\">stepscope " STEPSCOPE_VERSION "</footer>\n</main>\n"
		"<script>%s</script>\n</body>\n</html>\n",
		html_script);
	step_grid_clear(&grid);
	free(sections);
	return is_whole;
}
