/* The HTML report's frame: its policy, style, navigation and script, around the sections. */
#include "output/html/report.h"

#include <stdlib.h>

/* The build joins the folder's files, and takes the digests by which the policy admits them. */
#define EMBED(name, file)         \
	extern const char name[]; \
	__asm__(".pushsection .rodata\n" #name ": .incbin \"" file "\"\n.byte 0\n.popsection")

EMBED(html_style, "all.css");
EMBED(html_style_digest, "all.css.sha256");
EMBED(html_script, "all.js");
EMBED(html_script_digest, "all.js.sha256");

static void write_head(struct html_page *page)
{
	fprintf(page->out,
		"<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
		"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
		"style-src 'sha256-%s'; script-src 'sha256-%s'; img-src data:; base-uri 'none'; "
		"form-action 'none'; require-trusted-types-for 'script'\">\n"
		"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
		"<link rel=\"icon\" href=\"data:,\">\n<title>",
		html_style_digest, html_script_digest);
	html_text(page, "stepscope");
	fprintf(page->out, "</title>\n<style>%s</style>\n</head>\n<body>\n", html_style);
}

static void write_navigation(struct html_page *page)
{
	fputs("<nav aria-label=\"Sections\"><a class=\"brand\" href=\"#top\">stepscope</a>\n",
	      page->out);
	for (size_t i = 0; i < page->section_count; i++)
		fprintf(page->out, "<a href=\"#%s\">%s</a>\n", page->sections[i].id,
			page->sections[i].title);
	fputs("</nav>\n", page->out);
}

bool html_report(FILE *out, const struct totals *totals, const struct hot_files *sources)
{
	char *body = NULL;
	size_t length;
	struct html_page page = { open_memstream(&body, &length), totals, .sources = sources };

	if (!page.out)
		return false;
	html_memory_sections(&page);
	html_device_sections(&page);
	html_caveats(&page);

	bool is_whole = !fclose(page.out);

	page.out = out;
	write_head(&page);
	write_navigation(&page);
	fputs("<main>\n", out);
	if (is_whole)
		fwrite(body, 1, length, out);
	fprintf(out, "</section>\n</main>\n<script>%s</script>\n</body>\n</html>\n", html_script);
	free(body);
	return is_whole;
}
