/* stepscope's own lines on standard error. */
#include "model/message.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "model/alloc.h"
#include "model/text.h"

void message(const char *format, ...)
{
	int saved_errno = errno;
	va_list arguments;
	char *text;

	va_start(arguments, format);
	if (vasprintf(&text, format, arguments) < 0)
		text = NULL;
	va_end(arguments);

	char *safe = text_for_terminal(text ? text : format);
	char *line = alloc_printf("stepscope: %s\n", safe);

	while (write(STDERR_FILENO, line, strlen(line)) < 0 && errno == EINTR)
		;
	free(line);
	free(safe);
	free(text);
	errno = saved_errno;
}
