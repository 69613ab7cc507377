/* stepscope's own lines on standard error. */
#pragma once

#define MESSAGE_PREFIX "stepscope: "

/* Prints "stepscope: ", the text made safe for a terminal, and a newline, in one write. */
void message(const char *format, ...) __attribute__((format(printf, 1, 2)));

/*
 * Has `take` receive each message's safe text in place of standard error, until it is called with
 * NULL. `take` runs in the thread that speaks, one at a time, and must not call message().
 */
void message_divert(void (*take)(void *context, const char *text), void *context);
