/* stepscope's own lines on standard error. */
#include "model/message.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "model/alloc.h"
#include "model/text.h"

static struct {
	pthread_mutex_t lock;
	void (*_Atomic take)(void *context, const char *text);
	void *context;
} diversion = { .lock = PTHREAD_MUTEX_INITIALIZER };

void message_divert(void (*take)(void *context, const char *text), void *context)
{
	pthread_mutex_lock(&diversion.lock);
	diversion.context = context;
	diversion.take = take;
	pthread_mutex_unlock(&diversion.lock);
}

/* No lock is taken without a diversion, so that a forked child may speak. */
static bool divert(const char *text)
{
	if (!diversion.take)
		return false;
	pthread_mutex_lock(&diversion.lock);

	void (*take)(void *context, const char *text) = diversion.take;

	if (take)
		take(diversion.context, text);
	pthread_mutex_unlock(&diversion.lock);
	return take;
}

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
	char *line = alloc_printf(MESSAGE_PREFIX "%s\n", safe);
	bool is_taken = divert(safe);

	while (!is_taken && write(STDERR_FILENO, line, strlen(line)) < 0 && errno == EINTR)
		;
	free(line);
	free(safe);
	free(text);
	errno = saved_errno;
}
