/* Builds a finding's text, a sentence at a time. */
#include "analysis/sentences.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "model/alloc.h"

void sentence_add(char **text, const char *format, ...)
{
	char *before = *text, *sentence;
	va_list arguments;

	va_start(arguments, format);

	size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;

	va_end(arguments);
	sentence = alloc_zeroed(size, 1);
	va_start(arguments, format);
	vsnprintf(sentence, size, format, arguments);
	va_end(arguments);
	*text = alloc_printf("%s%s%s", before ? before : "", before ? " " : "", sentence);
	free(sentence);
	free(before);
}
