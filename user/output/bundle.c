/* The files of a report that is a folder. */
#include "output/bundle.h"

#include <stdarg.h>
#include <stdlib.h>
#include <utlist.h>

#include "model/alloc.h"
#include "model/message.h"

FILE *bundle_add(struct bundle *bundle, const char *name_format, ...)
{
	struct bundle_file *file = alloc_zeroed(1, sizeof(*file));
	va_list arguments;

	va_start(arguments, name_format);
	if (vasprintf(&file->name, name_format, arguments) >= 0)
		file->stream = open_memstream(&file->text, &file->length);
	va_end(arguments);
	if (!file->stream) {
		message("out of memory; raise stepscope's memory limit");
		exit(EXIT_FAILURE);
	}
	LL_APPEND(bundle->files, file);
	return file->stream;
}

bool bundle_finish(struct bundle *bundle)
{
	bool whole = true;

	for (struct bundle_file *file = bundle->files; file; file = file->next) {
		if (!file->stream)
			continue;
		whole &= !ferror(file->stream);
		whole &= !fclose(file->stream);
		file->stream = NULL;
	}
	return whole;
}

void bundle_clear(struct bundle *bundle)
{
	bundle_finish(bundle);
	while (bundle->files) {
		struct bundle_file *file = bundle->files;

		bundle->files = file->next;
		free(file->name);
		free(file->text);
		free(file);
	}
}
