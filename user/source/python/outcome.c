/* Tells the user about a Python function that was asked for and gives no steps. */
#include "source/python/outcome.h"

#include <stdlib.h>

#include "model/alloc.h"

static void say(struct search_common *common, char *text)
{
	common->tell(common->context, (struct search_news){ .text = text });
}

static void say_missing(struct search_common *common, const struct wanted *wanted, const char *what)
{
	const struct near_names *near = &wanted->near;
	char *text = alloc_printf("%s %s", wanted->spec->text, what);

	for (size_t i = 0; i < near->count; i++) {
		char *before = text;

		text = alloc_printf("%s%spy:%s%s", before, i ? ", " : "; did you mean ",
				    near->names[i], i + 1 == near->count ? "?" : "");
		free(before);
	}
	say(common, text);
}

static void say_refused(struct search_common *common, struct wanted *wanted)
{
	if (!wanted->refusal || wanted->refusal_said)
		return;
	wanted->refusal_said = true;
	say(common, alloc_printf("%s cannot be a step: it %s; name a plain function that it calls",
				 wanted->spec->text, wanted->refusal));
}

void outcome_announce(struct search_common *common, struct wanted *wanted)
{
	say_refused(common, wanted);
	if (!wanted->found && !common->unreadable && !common->trace->target->command)
		say_missing(common, wanted, "is not defined yet, so stepscope waits for it");
}

void outcome_report(struct search_common *common, struct wanted *wanted)
{
	say_refused(common, wanted);
	if (wanted->watched && !wanted->called)
		say(common, alloc_printf("%s was found, but not called while it was watched",
					 wanted->spec->text));
	if (!wanted->found && !common->unreadable)
		say_missing(
			common, wanted,
			common->has_python
				? "never matched a function"
				: "never matched: no CPython 3.10 to 3.14 was seen in the target");
}
