/* A library that only calls back, so that its name appears in a stack. */
#include <stddef.h>

void call(void (*function)(size_t), size_t bytes);

static volatile int calls;

void call(void (*function)(size_t), size_t bytes)
{
	function(bytes);
	calls++;
}
